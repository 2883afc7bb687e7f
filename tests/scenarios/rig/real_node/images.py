"""Images of the addons, kept in the cache."""

import re
import shutil
from pathlib import Path

from tests.lab import debian
from tests.lab.commands import run
from tests.lab.images import _add_applets, _add_c_library, _archive
from tests.support.programs import cached, digest


def archive(tag, programs, *, with_iptables=False):
    """`programs` are by their path in the image. It also has busybox, and a host's C library."""

    def make(folder):
        system, tree = debian.base_system(), folder / name
        (tree / "bin").mkdir(parents=True)
        shutil.copy(system / "usr/bin/busybox", tree / "bin")
        _add_applets(tree)
        _add_c_library(tree, system)
        if with_iptables:
            _add_iptables(tree, system)
        for path, program in programs.items():
            (tree / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(program, tree / path)
        _archive(name, tag, tree)
        shutil.rmtree(tree)
        shutil.rmtree(tree.with_suffix(".parts"))

    name = tag.rpartition("/")[2].partition(":")[0]
    versions = [(path, program.stat().st_mtime_ns) for path, program in programs.items()]
    return cached(f"lab-image-{name}-{digest(tag, versions, Path(__file__).read_text())}", make) / f"{name}.tar"


def _add_iptables(tree, system):
    program = "usr/sbin/xtables-nft-multi"
    shutil.copy(system / program, tree / "bin")
    for name in (f"{family}{job}" for family in ("iptables", "ip6tables") for job in ("", "-save", "-restore")):
        (tree / "bin" / name).symlink_to("xtables-nft-multi")
    [extensions] = system.glob("usr/lib/*/xtables")
    shutil.copytree(extensions, tree / extensions.relative_to(system), symlinks=True)
    libraries = re.findall(r"=> /\S+/(\S+)", run("chroot", system, "ldd", f"/{program}"))
    for library in (*libraries, "libm.so.6"):
        shutil.copy(extensions.parent / library, tree / "lib")
