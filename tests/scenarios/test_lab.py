"""The lab's guards, on real hosts. Each probe would be harmless even if its guard were missing."""

from __future__ import annotations

import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from tests.lab import CommandFailed, Host, Lab, LabError, cgroups
from tests.lab.process import NOT_ENTERED, identity
from tests.support.programs import CACHE
from tests.support.waiting import until

Shell = Callable[[str], str]
CAPABILITIES = {"sys_module": 16, "sys_rawio": 17, "sys_boot": 22, "sys_time": 25}


def own_folder() -> Iterator[Path]:
    """Beside the build, whose files hosts link to, and apart from any lab that the other tests have running."""
    CACHE.mkdir(parents=True, exist_ok=True)
    path = Path(tempfile.mkdtemp(prefix="lab-test-", dir=CACHE))
    yield path
    shutil.rmtree(path)


folder = pytest.fixture(own_folder, name="folder")
shared_folder = pytest.fixture(own_folder, name="shared_folder", scope="module")


@pytest.fixture(scope="module")
def lab(shared_folder: Path) -> Iterator[Lab]:
    with Lab(shared_folder) as lab:
        yield lab


@pytest.fixture
def host(lab: Lab) -> Host:
    return lab.up(1)[0]


@pytest.fixture(params=["run", "ssh", "sudo"])
def as_root(request: pytest.FixtureRequest, lab: Lab, host: Host) -> Shell:
    """A root shell on the host, by each way in."""
    argv = {
        "run": host.argv("sh"),
        "ssh": [*lab.ssh_argv(host), "sh"],
        "sudo": [*lab.ssh_argv(host, "deploy"), "sudo", "sh"],
    }[request.param]
    return lambda script: subprocess.run(argv, input=f"exec 2>&1\n{script}", capture_output=True, text=True).stdout


@pytest.fixture
def bystander() -> Iterator[subprocess.Popen[bytes]]:
    """A process that belongs to no lab, and is named like a host's PID 1."""
    rename = "open('/proc/self/comm', 'w').write('systemd'); print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", rename], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout
        process.stdout.readline()
        yield process
        process.kill()


def has_ended(pid: int) -> bool:
    # Someone else reaps the lab's processes, so a zombie counts. The lab's own wait is on the pidfd.
    try:
        return "State:\tZ" in Path(f"/proc/{pid}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_root_cannot_gain_the_right_to_set_the_clock_reboot_or_load_modules(as_root: Shell) -> None:
    sets = dict(line.split() for line in as_root("grep ^Cap /proc/self/status").splitlines())
    held = int(sets["CapBnd:"], 16) | int(sets["CapInh:"], 16) | int(sets["CapPrm:"], 16)
    assert int(sets["CapEff:"], 16), "this is not root"
    assert [name for name, bit in CAPABILITIES.items() if held >> bit & 1] == []


def test_root_cannot_write_the_kernels_settings(as_root: Shell) -> None:
    write_back = "value=$(cat {0}) && echo $value > {0} && echo written"
    assert "Read-only file system" in as_root(write_back.format("/proc/sys/vm/swappiness"))
    assert as_root("findmnt --noheadings --output VFS-OPTIONS /sys").startswith("ro,")
    assert as_root(write_back.format("/proc/sys/net/ipv4/ip_forward")) == "written\n"


def test_the_kubelets_knobs_are_plain_files(host: Host) -> None:
    knobs = ("/proc/sys/kernel/panic", "/proc/sys/vm/overcommit_memory")
    assert host.run("stat", "--file-system", "--format=%T", *knobs).stdout.split() == ["tmpfs", "tmpfs"]


def test_the_network_has_no_way_out(lab: Lab, host: Host) -> None:
    def ip(*words: str) -> list[dict[str, str]]:
        return list(json.loads(lab.ctl(["ip", "-json", *words], capture_output=True, check=True).stdout))

    assert {route["dst"] for route in ip("-4", "route") + ip("-6", "route")} == {
        "10.77.0.0/24",
        "fd77::/64",
        "fe80::/64",
    }
    assert {link["ifname"] for link in ip("link", "show", "up")} == {"lo", "br0", host.name}


@pytest.mark.parametrize("forged", ["the number", "the whole identity"])
def test_a_stale_pid_file_leads_to_no_other_process(
    host: Host, bystander: subprocess.Popen[bytes], forged: str
) -> None:
    init, prepared = host.pid, host.argv("true")
    reused = host.pid_file.read_text().replace(str(init), str(bystander.pid), 1)
    host.pid_file.write_text(reused if forged == "the number" else identity(bystander.pid))

    assert subprocess.run(prepared, capture_output=True).returncode == NOT_ENTERED
    host.off()

    assert bystander.poll() is None
    assert has_ended(init)


def test_a_second_run_is_refused(shared_folder: Path, host: Host) -> None:
    with pytest.raises(LabError, match="in use by another run"):
        Lab(shared_folder).down()
    assert host.is_running()


def test_a_failed_command_shows_its_error(host: Host) -> None:
    with pytest.raises(CommandFailed, match=r"n1: cat /absent exited with 1\n.*No such file"):
        host.run("cat", "/absent")


def test_a_command_ends_with_its_caller(host: Host) -> None:
    def is_sleeping() -> bool:
        return host.run("pgrep", "--exact", "--full", "sleep 777", check=False).returncode == 0

    with subprocess.Popen(host.argv("sleep", "777")) as caller:
        until("the command", is_sleeping)
        caller.kill()
    until("its end", lambda: not is_sleeping())


def test_a_power_cut_keeps_the_disk_and_a_snapshot_brings_it_back(folder: Path) -> None:
    with Lab(folder) as lab:
        (host,) = lab.up(7)
        host.write("/etc/note", "saved")
        host.write("/run/note", "lost")
        host.add_interface("192.168.9.7/24", default_route=True)
        lab.snapshot("noted")
        lab.up(7)
        assert host.sh("cat /etc/note; ! test -e /run/note").stdout == "saved"
        host.sh("echo changed >> /etc/note")

        (host,) = lab.restore("noted")

        assert host.run("cat", "/etc/note").stdout == "saved"
        assert "dev eth1" in host.run("ip", "route", "show", "default").stdout


def test_down_leaves_nothing_and_spares_another_lab(folder: Path, host: Host) -> None:
    def groups() -> set[Path]:
        return {group for each in cgroups.of_this_machine() for group in each.parent.glob("cleanjoin-lab-*")}

    others = groups()
    with Lab(folder) as lab:
        (twin,) = lab.up(host.number)
        inventory = lab.write_inventory(folder / "inventory.ini", {"first": twin.number}, {})
        ansible = Path(sys.executable).with_name("ansible")
        lab.ctl([ansible, "-i", inventory, "--become", "-m", "ping", "first"], check=True, stdin=subprocess.DEVNULL)
        (socket,) = (folder / "ssh").iterdir()
        answer = lab.ctl(["ssh", "-S", socket, "-O", "check", "lab"], check=True, capture_output=True).stderr
        init, master, own = twin.pid, int(answer.partition("pid=")[2].partition(")")[0]), groups() - others
        assert own

    assert has_ended(init)
    until("the master's end", lambda: has_ended(master))
    assert not own & groups()
    assert str(folder) not in Path("/proc/self/mountinfo").read_text()
    assert not twin.disk.folder.exists()
    assert host.run("hostname").stdout == "n1\n"
