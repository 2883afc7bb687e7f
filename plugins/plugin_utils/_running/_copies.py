"""Bring an encrypted backup from its host to the controller."""

from __future__ import annotations

import hashlib
from dataclasses import asdict
from pathlib import Path

from ansible import constants
from ansible.errors import AnsibleError

from ...module_utils._backup.outbox import Copy
from ...module_utils._errors import Failure
from ...module_utils._host import disk
from ...module_utils._waiting import Deadline
from .. import _secrets
from .._plain import plain
from . import _link, _withheld
from ._action import Variables
from ._narration import narrated
from ._steps import ModuleAction


class FetchAction(ModuleAction):
    def fetch(self, copy: Copy, dest: Path, draft_name: str, timeout: int, variables: Variables) -> None:
        try:
            with disk.Draft(dest.with_name(draft_name), Deadline(timeout)) as draft:
                with narrated(self._task, self._connection, self._task.delegate_to), _link.watched(self._connection):
                    self._connection.fetch_file(copy.path, str(draft.path))
                draft.path.chmod(0o600)
                draft.to_disk()
                digest = hashlib.sha256()
                while block := draft.file.read(1 << 20):
                    digest.update(block)
                if digest.hexdigest() != copy.checksum:
                    raise Failure("it does not read back as the host has written it.")
                draft.keep(dest)
        except (AnsibleError, Failure, OSError) as error:
            raise Failure(f"It could not be copied to {dest}: {error}") from None
        finally:
            self.ask("drop_copy", asdict(copy), variables)  # If that fails, the next backup does it.


def in_transit(variables: Variables) -> tuple[Path, str]:
    """For a backup on its way from one host to the others: its place, and a passphrase that ends with the run."""
    seed = "".join(_withheld.restored(plain(variables["__cleanjoin_plan"]["seed"])))
    return Path(constants.DEFAULT_LOCAL_TMP, "cleanjoin-backup"), _secrets.derive(seed, "backup", "").certificate_key
