"""One host of the lab: its power, and commands on it."""

from __future__ import annotations

import ipaddress
import json
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

from tests.lab import addresses, cgroups, process, ssh
from tests.lab.commands import LabError, capture
from tests.lab.disk import Disk
from tests.lab.images import spare_tag, tags
from tests.lab.network import Namespace
from tests.lab.state import State
from tests.support.programs import CHECKOUT

TIMEOUT = 600.0


class Host:
    def __init__(self, state: State, number: int) -> None:
        if number not in addresses.NUMBERS:
            raise LabError(f"Hosts are numbered {addresses.NUMBERS[0]} to {addresses.NUMBERS[-1]}, not {number}.")
        self.number = number
        self.name = addresses.hostname(number)
        self.address = addresses.address(number)
        self.address6 = addresses.address6(number)
        self.disk = Disk(state.disks / self.name)
        self._state = state
        self._running = state.running / self.name
        self._network = Namespace(self._running / "network")
        self._cgroups_file = self._running / "cgroups"
        self.pid_file = self._running / "pid"
        self._init = process.Init(self.pid_file, self._network.file)

    def __repr__(self) -> str:
        return f"<Host {self.name}>"

    @property
    def pid(self) -> int:
        """Of its systemd, as last recorded."""
        return int(self.pid_file.read_text().split()[0])

    def outside(self, path: str) -> str:
        """Where this machine sees a path of the running host."""
        return f"/proc/{self.pid}/root{path}"

    # Commands

    def argv(self, *argv: str | Path) -> list[str]:
        """A command line that runs `argv` on the host, as root. The host's identity is checked when it starts."""
        records = (self.pid_file, self._network.file, self._cgroups_file)
        return [sys.executable, "-I", "-S", process.__file__, *map(str, (*records, *argv))]

    def run(
        self, *argv: str | Path, input: str | None = None, check: bool = True, timeout: float | None = TIMEOUT
    ) -> subprocess.CompletedProcess[str]:
        shown_as = f"{self.name}: {shlex.join(map(str, argv))}"
        return capture(self.argv(*argv), input=input, check=check, timeout=timeout, shown_as=shown_as)

    def sh(
        self, script: str, *, input: str | None = None, check: bool = True, timeout: float | None = TIMEOUT
    ) -> subprocess.CompletedProcess[str]:
        """Runs a bash script, which stops at its first failing command."""
        return self.run("bash", "-ec", script, input=input, check=check, timeout=timeout)

    def write(self, path: str | Path, text: str, mode: int = 0o644) -> None:
        """Writes a file, and makes the folders above it."""
        self.run("install", "-D", "-T", f"--mode={mode:o}", "/dev/stdin", path, input=text)

    # Equipment and faults

    def install_network_plugin(self) -> None:
        """Lets the Node become Ready and run Pods. They reach only their own host."""
        ipam = {"type": "host-local", "subnet": f"10.88.{self.number}.0/24"}
        bridge = {"type": "bridge", "bridge": "cni0", "isGateway": True, "ipam": ipam}
        network = {"cniVersion": "1.0.0", "name": "lab", "plugins": [bridge]}
        self.write("/etc/cni/net.d/10-lab.conflist", json.dumps(network))

    def add_interface(self, address_cidr: str, default_route: bool) -> None:
        """Adds eth1, then eth2 and so on. It leads nowhere, and stays through reboots and snapshots."""
        ipaddress.ip_interface(address_cidr)
        if not self.is_running():
            raise LabError(f"{self.name} is not running.")
        index = len(self.disk.interfaces) + 1
        self._state.switch.add_dead_end(self._network, self.number, index, address_cidr, default_route)
        self.disk.record_interface(address_cidr, default_route)

    def block_ports(self, *ports: int, outgoing: bool = False, verdict: str = "drop") -> None:
        """As a firewall on the host, for calls to these TCP ports from other hosts, or to other hosts."""
        hook, link = ("output", "oifname") if outgoing else ("input", "iifname")
        rule = f'{link} != "lo" tcp dport {{ {", ".join(map(str, ports))} }} {verdict}'
        self._filter({hook: rule})

    def cut_off(self, *, from_the_machine: bool) -> None:
        """From every other host, until `unblock_ports` or a reboot."""
        spared = "0.0.0.0" if from_the_machine else addresses.address(addresses.MACHINE)
        ends = {"input": 'iifname "eth0" ip saddr', "output": 'oifname "eth0" ip daddr'}
        self._filter({hook: f"{end} != {spared} drop" for hook, end in ends.items()})

    def unblock_ports(self) -> None:
        self.run("nft", "delete", "table", "inet", "lab")

    def import_image(self, archive: Path) -> None:
        """From a file of this machine, in the format of `docker save`."""
        inside = f"/run/{archive.name}"
        shutil.copy(archive, self.outside(inside))
        self.run("ctr", "--namespace", "k8s.io", "images", "import", inside)
        self.run("rm", inside)

    def break_image(self, name: str) -> None:
        """Makes every new container of this image fail to start. One that runs already is left alone."""
        self._retag(name, spare_tag("pause"))

    def mend_image(self, name: str) -> None:
        self._retag(name, spare_tag(name))

    def _retag(self, name: str, source: str) -> None:
        images = self._state.images
        if name not in images:
            raise LabError(f"The lab has no image {name!r}, only {', '.join(images)}.")
        self.run("ctr", "--namespace", "k8s.io", "images", "tag", "--force", source, images[name])

    # Power

    def is_running(self) -> bool:
        return self._init.is_alive()

    def boot(self) -> None:
        """Returns when sshd and containerd answer. A running host is left alone."""
        with self._state.held():
            if not self.is_running():
                self.off()  # Clears what a crash, or the host's own shutdown, has left.
                # Not sooner, because nothing tells a controller that a host has lost power.
                ssh.end_masters(self._state.sockets, self.number)
                try:
                    self._power_on()
                    self._await_services()
                    self._replace_etcd()
                except BaseException:
                    self.off()
                    raise

    def off(self) -> None:
        """Cuts the power. The disk is kept."""
        with self._state.held():
            if not self._running.exists():
                return
            self._state.switch.unplug(self.number)  # First, because a dead host sends no resets.
            self._init.kill()
            for group in self._recorded_cgroups():
                cgroups.remove(group)
            self._network.delete()
            shutil.rmtree(self._running)

    def get_disk_in_memory(self) -> None:
        """Cuts the power, and puts in a blank disk that `disk.fill` can fill."""
        with self._state.held():
            self.off()
            self.disk.create(self._state.build, self.number)
            self.disk.move_to_memory()

    def reboot(self) -> None:
        """Cuts the power and boots again."""
        with self._state.held():
            self.off()
            self.boot()

    def _filter(self, rules: dict[str, str]) -> None:
        """`rules` are by hook."""
        chains = (f"chain {hook} {{ type filter hook {hook} priority 0; {rule}; }}\n" for hook, rule in rules.items())
        self.run("nft", "--file", "-", input=f"table inet lab {{\n{''.join(chains)}}}\n")

    @property
    def _cgroup_name(self) -> str:
        return f"{self._state.name}-{self.name}"

    def _recorded_cgroups(self) -> list[Path]:
        lines = self._cgroups_file.read_text().splitlines() if self._cgroups_file.exists() else []
        return [group for group in map(Path, lines) if group.name == self._cgroup_name]

    def _power_on(self) -> None:
        build = self._state.build
        if not self.disk.exists():
            self.disk.create(build, self.number)
        if not self.disk.fits(build):
            raise LabError(f"The disk of {self.name} belongs to an earlier build. Take the lab down first.")
        self.disk.prepare_mount()
        self._running.mkdir(parents=True)
        self._connect()

        # Recorded before they are made, so that an interruption leaves none unknown.
        hierarchies = cgroups.of_this_machine()
        self._cgroups_file.write_text("".join(f"{each.parent / self._cgroup_name}\n" for each in hierarchies))
        groups = [cgroups.create(hierarchy, self._cgroup_name) for hierarchy in hierarchies]

        arguments = (self.name, build.root, self.disk.folder, self._network.file, self.pid_file, *groups)
        with open(self._running / "boot.log", "w") as log:
            subprocess.run(
                [sys.executable, "-m", "tests.lab.boot", *map(str, arguments)],
                cwd=CHECKOUT,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def _connect(self) -> None:
        switch = self._state.switch
        switch.start()
        self._network.create()
        switch.plug(self._network, self.number)
        for index, (cidr, default_route) in enumerate(self.disk.interfaces, start=1):
            switch.add_dead_end(self._network, self.number, index, cidr, default_route)

    def _await_services(self) -> None:
        # Both units are active only once they listen. `is-active a b` would be content with either.
        probe = "for unit in ssh containerd; do until systemctl -q is-active $unit; do sleep 0.1; done; done"
        deadline = time.monotonic() + TIMEOUT
        while self.is_running() and time.monotonic() < deadline:
            # On v2, a command can join the host's cgroup only after systemd has moved out of its top.
            if self._has_init_scope() and not self.run("timeout", "5", "sh", "-c", probe, check=False).returncode:
                return
            time.sleep(0.05)
        journal = self.run("journalctl", "--priority=warning", "--lines=30", check=False).stdout
        raise LabError(f"{self.name} did not boot.\n{(self._running / 'boot.log').read_text()}{journal}")

    def _replace_etcd(self) -> None:
        """The build's image goes, so that a configuration which still names it cannot run it unnoticed."""
        images, built_in = ("ctr", "--namespace", "k8s.io", "images"), tags()["etcd"]
        if self._state.etcd and built_in in self.run(*images, "list", "--quiet").stdout.split():
            self.import_image(self._state.etcd.archive)
            self.run(*images, "remove", built_in)

    def _has_init_scope(self) -> bool:
        return any((group / "init.scope").exists() for group in self._recorded_cgroups())
