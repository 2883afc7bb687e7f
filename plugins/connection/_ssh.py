"""Private. Ansible's SSH connection, except that losing the host is a failure that `rescue` sees."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.connection import ssh

from ..plugin_utils import _link

DOCUMENTATION = ssh.DOCUMENTATION  # It defines the options.


class Connection(ssh.Connection):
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
            raise AnsibleError(f"{self.host} cannot be reached: {error.message.strip()}") from None
