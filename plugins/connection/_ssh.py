"""Private. Ansible's SSH connection, except that losing the host is a failure that `rescue` sees."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.connection import ssh
from ansible.plugins.connection.ssh import DOCUMENTATION  # noqa: F401 (it defines the options)

from ..plugin_utils._running import _link, _losses

_EXPECT_LOSS = ("reboot", "_reboot", "wait_for_connection")


class Connection(ssh.Connection):
    _joiner, _expects_loss = "", False

    def set_options(self, task_keys: Any = None, var_options: Any = None, direct: Any = None) -> None:
        super().set_options(task_keys, var_options, direct)
        self._joiner = (var_options or {}).get("inventory_hostname", "")
        self._expects_loss = (task_keys or {}).get("action", "").rpartition(".")[2] in _EXPECT_LOSS

    def exec_command(self, *arguments: Any, **options: Any) -> Any:
        with self._rescuable():
            return super().exec_command(*arguments, **options)

    def put_file(self, *arguments: Any, **options: Any) -> Any:
        with self._rescuable():
            return super().put_file(*arguments, **options)

    def fetch_file(self, *arguments: Any, **options: Any) -> Any:
        with self._rescuable():
            return super().fetch_file(*arguments, **options)

    @contextmanager
    def _rescuable(self) -> Iterator[None]:
        try:
            with _link.watched(self):
                yield
        except AnsibleConnectionFailure as error:
            if self._expects_loss:
                raise
            message = _losses.in_words(self.host, error)
            _losses.note_loss(self._joiner, message)
            raise AnsibleError(message) from None
