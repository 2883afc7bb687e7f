"""Where the snap's own containerd is. Its configuration, its state and its images lie below one base folder."""

from __future__ import annotations

import os
from dataclasses import replace

from ..._attempt.journal import Journal
from ..._host import flags, written
from . import paths

SOCKET_LOCK = "containerd-socket-path"


def bases(configured: str) -> list[str]:
    """Those that a join may use: that of 1.36 and later, then that of 1.32 to 1.35."""
    if not configured:
        return [_recorded_base() or "/"]
    return [os.path.normpath(configured), os.path.normpath(f"{configured}/k8s-containerd")]


def folders(base: str) -> list[str]:
    """All but that of the images, which a revert leaves."""
    return [os.path.join(base, "etc/containerd"), state_folder(base)]


def state_folder(base: str) -> str:
    return os.path.join(base, "run/containerd")


def socket_in(base: str) -> str:
    return os.path.join(state_folder(base), "containerd.sock")


def claimed_state_folder() -> str:
    """k8sd notes it once it has found it absent, so what is there now is the snap's."""
    folder = written.text_of(paths.LOCKS / SOCKET_LOCK).strip()
    is_current = paths.arguments("containerd").exists()  # The note may have outlasted an earlier cluster.
    return folder if is_current and os.path.isabs(folder) and folder.endswith(state_folder("/")) else ""


def locate(journal: Journal) -> None:
    """The snapshot covers each of the `bases`. Keep only the one that k8sd has used, and note its socket."""
    if "hand_over" not in journal.intents:
        return
    snapshot, covered, used = journal.snapshot, journal.layout.others, folders(_recorded_base())
    if set(used) < set(covered):
        unused = set(map(os.path.realpath, covered)) - set(map(os.path.realpath, used))
        snapshot = replace(snapshot, trees=[tree for tree in snapshot.trees if tree.root not in unused])
        journal.layout = replace(journal.layout, others=used)
    address = flags.read(paths.arguments("containerd")).get("address")
    journal.snapshot = replace(snapshot, runtime_socket=address) if address and snapshot.runtime_unit else snapshot


def _recorded_base() -> str:
    """It outlasts the host's membership, and k8sd takes it for its default when it starts."""
    return written.text_of(paths.LOCKS / ".containerd-base-dir").strip()
