"""How ssh and Ansible reach the hosts."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from pathlib import Path

from tests.lab.addresses import address
from tests.lab.build import PYTHON
from tests.lab.commands import capture

OPTIONS = (
    *("-F", "/dev/null"),
    *("-o", "BatchMode=yes"),
    *("-o", "IdentitiesOnly=yes"),
    *("-o", "KexAlgorithms=curve25519-sha256"),  # The default exchange costs many times the CPU.
    *("-o", "LogLevel=ERROR"),
    *("-o", "StrictHostKeyChecking=no"),
    *("-o", "UserKnownHostsFile=/dev/null"),
)


def inventory(
    control_planes: Mapping[str, int], workers: Mapping[str, int], user: str, key: Path, sockets: Path
) -> str:
    sharing = ("-o", "ControlMaster=auto", "-o", "ControlPersist=300", "-o", f"ControlPath={sockets}/%h-%r")
    lines = []
    for group, hosts in (("kube_control_plane", control_planes), ("kube_node", workers)):
        lines += [f"[{group}]", *(f"{name} ansible_host={address(number)}" for name, number in hosts.items()), ""]
    lines += [
        "[all:vars]",
        f"ansible_user={user}",
        f"ansible_python_interpreter={PYTHON}",
        f"ansible_ssh_private_key_file={key}",
        f"ansible_ssh_args={shlex.join((*OPTIONS, *sharing))}",
        "ansible_pipelining=true",
    ]
    return "\n".join(lines) + "\n"


def end_masters(sockets: Path, number: int | None = None) -> None:
    """Ends the shared connections to one host, or to all. Each is asked through its socket; none is signalled."""
    for socket in sockets.glob("*" if number is None else f"{address(number)}-*"):
        capture(("ssh", "-F", "/dev/null", "-S", socket, "-O", "exit", "lab"), check=False, timeout=60)
        socket.unlink(missing_ok=True)
