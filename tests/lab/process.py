"""Signalling and entering a process only after proving which one it is.

A process number can be reused at any moment. So the order is always: open a pidfd, check the identity, and then act
through the pidfd alone. If the number changes hands in between, the pidfd names a dead process and the act fails.

As a script, this runs a command on a host: process.py PID_FILE NETWORK CGROUPS_FILE COMMAND...
It starts for every command, so it imports little, and nothing of the lab.
"""

from __future__ import annotations

import ctypes
import os
import select
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

CLONE_NEWNS = 0x00020000
CLONE_NEWCGROUP = 0x02000000
CLONE_NEWUTS = 0x04000000
CLONE_NEWIPC = 0x08000000
CLONE_NEWPID = 0x20000000
CLONE_NEWNET = 0x40000000
NAMESPACES = CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWPID

# Hosts share the real machine's kernel and clock, and may change neither. Every way into a host goes through this.
DROPPED = "-sys_boot,-sys_module,-sys_rawio,-sys_resource,-sys_time,-syslog,-wake_alarm"
CONFINED = ("/usr/bin/setpriv", "--inh-caps=-all", f"--bounding-set={DROPPED}")
ENVIRONMENT = {
    "HOME": "/root",
    "KUBECONFIG": "/etc/kubernetes/admin.conf",
    "LANG": "C.UTF-8",
    "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin",
}
NOT_ENTERED = 125

_LIBC = ctypes.CDLL(None, use_errno=True)


def system_call(name: str, *arguments: bytes | int) -> None:
    """For the calls that Python 3.11 has no function for."""
    if _LIBC[name](*arguments):
        error = ctypes.get_errno()
        raise OSError(error, f"{name}{arguments}: {os.strerror(error)}")


def identity(pid: int) -> str:
    """The content of a pid file: the number, the start time, and the boot that both belong to."""
    start_time = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[19]
    return f"{pid} {start_time} {Path('/proc/sys/kernel/random/boot_id').read_text()}"


@contextmanager
def pinned(pid: int, is_ours: Callable[[int], bool]) -> Iterator[int | None]:
    """A pidfd of the process, or None if it is gone or is not ours."""
    try:
        pidfd = os.pidfd_open(pid)
    except OSError:
        yield None
        return
    try:
        ours = False
        with suppress(FileNotFoundError, ProcessLookupError, PermissionError):
            ours = is_ours(pid)
        yield pidfd if ours else None
    finally:
        os.close(pidfd)


def kill(pidfd: int) -> None:
    """Returns when the process has ended. For a PID 1, that is when its whole namespace has."""
    with suppress(ProcessLookupError):
        signal.pidfd_send_signal(pidfd, signal.SIGKILL)
    ended = select.poll()
    ended.register(pidfd, select.POLLIN)
    if not ended.poll(120_000):
        raise TimeoutError("A killed process of the lab did not end.")


class Init:
    """A host's PID 1: the process that the pid file describes, if it is also on the host's own network."""

    def __init__(self, pid_file: Path, network: Path) -> None:
        self.pid_file, self.network = pid_file, network

    @contextmanager
    def found(self) -> Iterator[tuple[int, int] | None]:
        """Its number and its pidfd, or None."""
        try:
            recorded = self.pid_file.read_text()
            number = int(recorded.split()[0])
        except (FileNotFoundError, IndexError, ValueError):
            yield None
            return
        with pinned(number, lambda pid: identity(pid) == recorded and self._on_network(pid)) as pidfd:
            yield None if pidfd is None else (number, pidfd)

    def _on_network(self, pid: int) -> bool:
        return self.network.samefile(f"/proc/{pid}/ns/net")

    def is_alive(self) -> bool:
        with self.found() as process:
            return process is not None

    def kill(self) -> None:
        with self.found() as process:
            if process:
                kill(process[1])

    def enter(self, cgroups: list[str]) -> None:
        """Moves this process into the host, and its future children into the host's PID namespace."""
        with self.found() as process:
            if not process:
                raise ProcessLookupError("the host is not running")
            pid, pidfd = process
            # Until its systemd runs, a host still sees the real machine's files.
            if Path(f"/proc/{pid}/comm").read_text() != "systemd\n":
                raise ProcessLookupError("the host is still booting")
            for cgroup in cgroups:
                # On v2 only a leaf may hold processes, so join systemd in its own.
                scope = Path(cgroup, "init.scope")
                ((scope if scope.exists() else Path(cgroup)) / "cgroup.procs").write_text("0")
            system_call("setns", pidfd, NAMESPACES | CLONE_NEWNET)


def main(pid_file: str, network: str, cgroups_file: str, *command: str) -> int:
    try:
        cgroups = Path(cgroups_file)
        Init(Path(pid_file), Path(network)).enter(cgroups.read_text().splitlines() if cgroups.exists() else [])
    except OSError as error:
        print(f"Cannot run {command[0]}: {error}", file=sys.stderr)
        return NOT_ENTERED
    terminal = {"TERM": os.environ["TERM"]} if os.isatty(0) and "TERM" in os.environ else {}
    child = os.fork()
    if not child:
        os.umask(0o022)
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        # A caller that kills this process, after a timeout for example, means to kill the command.
        os.execve(CONFINED[0], [*CONFINED, "--pdeathsig=KILL", "--", *command], ENVIRONMENT | terminal)
    pidfd = os.pidfd_open(child)

    def forward(number: int, _frame: object) -> None:
        with suppress(ProcessLookupError):
            signal.pidfd_send_signal(pidfd, number)

    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, forward)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
