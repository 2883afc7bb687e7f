"""The lab's network: a bridge in a namespace that has no way out, and a namespace for each host."""

from __future__ import annotations

import ipaddress
from pathlib import Path

from tests.lab.addresses import MACHINE, address, address6, hostname, mac
from tests.lab.commands import run


class Namespace:
    """A network namespace, kept alive by a mount on a file."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self.prefix = ("nsenter", f"--net={file}", "--")

    def exists(self) -> bool:
        return self.file.exists() and self.file.stat().st_dev == Path("/proc/self/ns/net").stat().st_dev

    def create(self) -> None:
        self.file.touch()
        run("unshare", f"--net={self.file}", "ip", "link", "set", "lo", "up")

    def delete(self) -> None:
        if self.exists():
            run("umount", "--lazy", self.file)
        self.file.unlink(missing_ok=True)

    def ip(self, *commands: str) -> str:
        return run(*self.prefix, "ip", "-brief", "-batch", "-", input="\n".join(commands))


class Switch(Namespace):
    def start(self) -> None:
        if not self.exists():
            self.create()
        if "br0" not in self._links():
            self.ip(
                # A bridge with no address of its own follows those of its ports, and hosts' ARP caches go stale.
                f"link add br0 address {mac(MACHINE)} type bridge mcast_snooping 0",
                *_configure("br0", MACHINE),
            )

    def plug(self, host: Namespace, number: int) -> None:
        self._cable(host, hostname(number), f"eth0 address {mac(number)}")
        self.ip(f"link set {hostname(number)} master br0")
        host.ip(
            *_configure("eth0", number),
            # kubeadm finds a host's address by its default route. The gateway has nowhere to forward to.
            f"route add default via {address(MACHINE)}",
            f"route add default via {address6(MACHINE)}",
        )
        run(*host.prefix, "tee", "/proc/sys/net/ipv4/ip_forward", "/proc/sys/net/ipv6/conf/all/forwarding", input="1")

    def add_dead_end(self, host: Namespace, number: int, index: int, cidr: str, default_route: bool) -> None:
        """Gives the host the interface eth<index>, whose cable is on no bridge."""
        own, device = ipaddress.ip_interface(cidr), f"eth{index}"
        self._cable(host, f"{hostname(number)}-{index}", device)
        host.ip(f"address add {own} dev {device}{' nodad' if own.version == 6 else ''}", f"link set {device} up")
        if default_route:
            first = own.network.network_address + 1
            host.ip(f"route replace default via {first + 1 if first == own.ip else first} dev {device} onlink")

    def unplug(self, number: int) -> None:
        if self.exists():
            cables = [link for link in self._links() if link.partition("-")[0] == hostname(number)]
            self.ip(*(f"link delete {cable}" for cable in cables))

    def _cable(self, host: Namespace, port: str, peer: str) -> None:
        self.ip(f"link add {port} up type veth peer name {peer} netns {host.file}")

    def _links(self) -> list[str]:
        return [line.split()[0].partition("@")[0] for line in self.ip("link show").splitlines()]


def _configure(device: str, number: int) -> tuple[str, ...]:
    return (
        f"address add {address(number)}/24 dev {device}",
        f"address add {address6(number)}/64 dev {device} nodad",
        f"link set {device} up",
    )
