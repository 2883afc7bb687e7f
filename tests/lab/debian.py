"""What the lab takes from Debian: tools for the real machine, and the hosts' base system."""

from __future__ import annotations

import shutil
import sys
from pathlib import Path

from tests.lab.commands import run
from tests.support.programs import cached, digest

TOOLS = {"debootstrap": "debootstrap", "ip": "iproute2", "ssh": "openssh-client", "mount": "mount"}
SUITE = "trixie"
PACKAGES = (
    "busybox-static",
    "conntrack",
    "containerd",
    "containernetworking-plugins",
    "curl",
    "dbus",
    "etcd-client",
    "etcd-server",
    "iproute2",
    "iptables",
    "kmod",
    "mount",
    "nftables",
    "openssh-server",
    "procps",
    "python3",
    "runc",
    "sudo",
    "systemd",
    "systemd-sysv",
)
# Whatever a build step mounts or starts ends with that step.
CONTAINED = ("unshare", "--mount", "--pid", "--kill-child")


def install_tools() -> None:
    missing = [package for program, package in TOOLS.items() if not shutil.which(program)]
    if missing:
        print(f"Installing {', '.join(missing)} on this machine with apt-get", file=sys.stderr)
        apt = ("env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "--quiet", "--yes")
        run(*apt, "update")
        run(*apt, "install", "--no-install-recommends", *missing)


def base_system() -> Path:
    """An unconfigured root file system."""

    def bootstrap(root: Path) -> None:
        print(f"Installing Debian {SUITE} for the lab's hosts into {root}", file=sys.stderr)
        options = ("--variant=minbase", f"--include={','.join(PACKAGES)}")
        run(*CONTAINED, "--mount-proc", "debootstrap", *options, SUITE, root)
        for download in root.glob("var/cache/apt/archives/*.deb"):
            download.unlink()

    return cached(f"lab-{SUITE}-{digest(*PACKAGES)}", bootstrap)
