"""The host's running etcd, and a second run of its very program outside the kubelet.

`--force-new-cluster` is given to that run alone. It is in no file, so no interruption can leave it in place.
"""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .._errors import Refusal
from .._host import programs
from .._kubeadm import written

_SHUTDOWN_PATIENCE = 30


class EtcdProcess:
    def __init__(self, data_folder: str) -> None:
        found = {
            pid: argv
            for pid, argv in programs.running().items()
            if os.path.basename(argv[0]) == "etcd" and f"--data-dir={data_folder}" in argv
        }
        if len(found) != 1:
            raise Refusal(
                f"No etcd runs here on {data_folder}. Start the kubelet. If etcd cannot start from this data,"
                " choose another survivor, or restore a backup."
            )
        [(pid, self._argv)] = found.items()
        self._folder = Path(f"/proc/{pid}")
        self._owner = self._folder.stat()
        pairs = (os.fsdecode(pair).partition("=") for pair in (self._folder / "environ").read_bytes().split(b"\0"))
        self._environment = {name: value for name, _, value in pairs if name.startswith("ETCD_")}
        # Held open, it outlasts its container, and needs no place on the host from which programs may run.
        self._program = os.open(self._folder / "exe", os.O_RDONLY)

    def flag(self, name: str) -> str:
        return written.flag(" ".join(self._argv), name)

    def require_runnable(self) -> None:
        try:
            status = self._start(["--version"], subprocess.DEVNULL, _SHUTDOWN_PATIENCE).wait()
        except OSError as error:
            raise Refusal(f"etcd's program cannot be run outside its container: {error.strerror}.") from error
        if status:
            raise Refusal(f"etcd's program cannot be run outside its container: it exits with {status}.")

    @contextmanager
    def forced_to_be_alone(self, log: Path, seconds: int) -> Iterator[subprocess.Popen[bytes]]:
        with log.open("ab") as output:
            process = self._start([*self._argv[1:], "--force-new-cluster"], output.fileno(), seconds)
        try:
            yield process
        finally:
            process.terminate()
            process.wait()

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
