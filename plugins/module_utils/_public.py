"""The base of the public modules."""

from __future__ import annotations

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ._redaction import masked, without


class PublicModule(AnsibleModule):
    """Keeps a secret that was put into the wrong option out of the error, the `invocation` and the host's system log.

    `no_log` would hide every mistyped path as well, and garble the return values.
    """

    params: dict[str, Any]

    def exit_json(self, **result: Any) -> None:
        self.params = masked(self.params)
        super().exit_json(**result)

    def fail_json(self, msg: str, **result: Any) -> None:
        msg, self.params = without(self.params, msg), masked(self.params)
        super().fail_json(msg, **result)

    def _log_invocation(self) -> None:
        given, self.params = self.params, masked(self.params)
        super()._log_invocation()
        self.params = given
