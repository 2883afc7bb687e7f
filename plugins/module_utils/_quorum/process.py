"""The host's running etcd, and a second run of its very program outside the kubelet.

`--force-new-cluster` is given to that run alone. It is in no file, so no interruption can leave it in place.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from .._errors import Refusal
from .._host import programs
from .._host.manifests import flags_of, on_host

_SHUTDOWN_PATIENCE = 30


class EtcdProcess:
    """`mounts` are those of its container, outside of which each of its paths is another."""

    def __init__(self, data_folder: str, mounts: Mapping[str, str]) -> None:
        found = {pid: argv for pid, argv in programs.running().items() if _runs_on(pid, argv, data_folder)}
        if len(found) != 1:
            raise Refusal(
                f"No etcd runs here on {data_folder}, where its manifest has the data. Start the kubelet, and see that"
                " --data-dir lies in a volume. If etcd cannot start from this data, choose another survivor, or"
                " restore a backup."
            )
        [(pid, argv)] = found.items()
        self._argv = [_outside(word, mounts) for word in argv]
        self._environment = {name: _outside(value, mounts) for name, value in _environment(pid).items()}
        self._owner = os.stat(f"/proc/{pid}")
        # Held open, it outlasts its container, and needs no place on the host from which programs may run.
        self._program = os.open(f"/proc/{pid}/exe", os.O_RDONLY)

    def flag(self, name: str) -> str:
        return flags_of(self._argv, self._environment).get(name, "")

    def require_runnable(self) -> None:
        self._version_text()

    @contextmanager
    def forced_to_be_alone(self, log: Path, seconds: int) -> Iterator[subprocess.Popen[bytes]]:
        flags = [*self._argv[1:], "--force-new-cluster"]
        # Before 3.5.22, that can drop writes from a crashed member's log that its database keeps, and whoever joined
        # by the log would have other data. After a raft snapshot, etcd sends the database instead.
        # Never on 3.6: a snapshot that it takes while it replays its log has the wrong members.
        if re.search(rb"etcd Version: 3\.[45]\.", self._version_text()):
            flags.append("--snapshot-count=1")
            self._environment.pop("ETCD_SNAPSHOT_COUNT", None)  # etcd refuses a variable beside its flag.
        with log.open("ab") as output:
            process = self._start(flags, output.fileno(), seconds)
        try:
            yield process
        finally:
            process.terminate()
            process.wait()

    def _version_text(self) -> bytes:
        try:
            process = self._start(["--version"], subprocess.PIPE, _SHUTDOWN_PATIENCE)
        except OSError as error:
            raise Refusal(f"etcd's program cannot be run outside its container: {error.strerror}.") from error
        text, _ = process.communicate()
        if process.returncode:
            raise Refusal(f"etcd's program cannot be run outside its container: it exits with {process.returncode}.")
        return text

    def _start(self, arguments: list[str], output: int, seconds: int) -> subprocess.Popen[bytes]:
        """Under `timeout`, so that it ends even if we are killed."""
        limit = [shutil.which("timeout") or "timeout", f"--kill-after={_SHUTDOWN_PATIENCE}", str(seconds)]
        return subprocess.Popen(
            [*limit, f"/proc/self/fd/{self._program}", *arguments],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=self._environment,
            pass_fds=(self._program,),
            user=self._owner.st_uid,
            group=self._owner.st_gid,
            start_new_session=True,
        )


def _runs_on(pid: int, argv: Sequence[str], data_folder: str) -> bool:
    """By the folder itself, as the process sees it, and not by its name."""
    if os.path.basename(argv[0]) != "etcd":
        return False
    try:
        return os.path.samefile(f"/proc/{pid}/root{flags_of(argv, _environment(pid))['data-dir']}", data_folder)
    except (OSError, KeyError):
        return False


def _environment(pid: int) -> dict[str, str]:
    pairs = (os.fsdecode(pair).partition("=") for pair in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0"))
    return {name: value for name, _, value in pairs if name.startswith("ETCD_")}


def _outside(word: str, mounts: Mapping[str, str]) -> str:
    return re.sub(r"(?:^|(?<==))/.*", lambda path: on_host(path[0], mounts) or path[0], word)
