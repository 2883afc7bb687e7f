import signal
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest

from tests.lab.process import Init, identity

OUR_NETWORK = Path("/proc/self/ns/net")


@pytest.fixture
def child() -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(["sleep", "600"]) as process:
        yield process
        process.kill()


def test_the_recorded_process_is_killed(tmp_path: Path, child: subprocess.Popen[bytes]) -> None:
    (tmp_path / "pid").write_text(identity(child.pid))
    Init(tmp_path / "pid", OUR_NETWORK).kill()
    assert child.poll() == -signal.SIGKILL


@pytest.mark.parametrize(
    "record",
    ["{pid} 1 {boot}\n", "{pid} {start} another-boot\n", "{pid}\n", "", "nonsense", "0", "-1"],
)
def test_any_other_record_kills_nothing(tmp_path: Path, child: subprocess.Popen[bytes], record: str) -> None:
    pid, start, boot = identity(child.pid).split()
    (tmp_path / "pid").write_text(record.format(pid=pid, start=start, boot=boot))
    init = Init(tmp_path / "pid", OUR_NETWORK)
    assert not init.is_alive()
    init.kill()
    assert child.poll() is None


def test_a_process_on_another_network_is_spared(tmp_path: Path, child: subprocess.Popen[bytes]) -> None:
    (tmp_path / "pid").write_text(identity(child.pid))
    (tmp_path / "network").touch()
    Init(tmp_path / "pid", tmp_path / "network").kill()
    assert child.poll() is None


def test_a_host_is_not_entered_before_its_systemd_runs(tmp_path: Path, child: subprocess.Popen[bytes]) -> None:
    (tmp_path / "pid").write_text(identity(child.pid))
    with pytest.raises(ProcessLookupError, match="still booting"):
        Init(tmp_path / "pid", OUR_NETWORK).enter([])
