from pathlib import Path

from tests.lab.cgroups import ROOT, Hierarchy, hierarchies


def mount(point: str, kind: str, options: str, top: str = "/") -> str:
    return f"30 20 0:26 {top} {point} rw,nosuid shared:9 - {kind} {kind} {options}\n"


def test_on_v2_hosts_go_to_the_top_wherever_the_caller_is() -> None:
    mounts = mount("/", "ext4", "rw") + mount("/sys/fs/cgroup", "cgroup2", "rw,nsdelegate")
    assert hierarchies(mounts, "0::/user.slice/session-2.scope\n") == [Hierarchy(ROOT, (), ROOT)]


def test_hybrid_with_controllers_mounted_together() -> None:
    mounts = (
        mount("/sys/fs/cgroup", "tmpfs", "ro,mode=755")
        + mount("/sys/fs/cgroup/unified", "cgroup2", "rw")
        + mount("/sys/fs/cgroup/systemd", "cgroup", "rw,xattr,name=systemd")
        + mount("/sys/fs/cgroup/cpu,cpuacct", "cgroup", "rw,cpu,cpuacct")
        + mount("/sys/fs/cgroup/cpuset", "cgroup", "rw,cpuset")
    )
    membership = "4:rdma:/\n3:cpuset:/\n2:cpu,cpuacct:/user.slice\n1:name=systemd:/a:b\n0::/user.slice\n"
    assert hierarchies(mounts, membership) == [
        Hierarchy(ROOT / "unified", (), ROOT / "unified"),
        Hierarchy(ROOT / "systemd", ("name=systemd",), ROOT / "systemd/a:b"),
        Hierarchy(ROOT / "cpu,cpuacct", ("cpu", "cpuacct"), ROOT / "cpu,cpuacct/user.slice"),
        Hierarchy(ROOT / "cpuset", ("cpuset",), ROOT / "cpuset"),
    ]


def test_a_mount_of_part_of_a_hierarchy() -> None:
    mounts = mount("/sys/fs/cgroup/memory", "cgroup", "rw,memory", top="/job")
    assert [each.parent for each in hierarchies(mounts, "1:memory:/job/step\n")] == [Path("/sys/fs/cgroup/memory/step")]


def test_mounts_elsewhere_are_not_the_machines() -> None:
    mounts = mount("/run/cilium/cgroupv2", "cgroup2", "rw") + mount("/mnt/pids", "cgroup", "rw,pids")
    assert hierarchies(mounts, "1:pids:/\n0::/\n") == []
