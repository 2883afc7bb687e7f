import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._distributions.kubeadm import installing
from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Failure
from ansible_collections.cleanjoin.k8s.plugins.module_utils._host import programs
from ansible_collections.cleanjoin.k8s.plugins.module_utils._rules.update import Update

from tests.support.waiting import until


def test_a_silent_program_is_stopped_and_its_credentials_reach_neither_error_nor_log(tmp_path):
    script = tmp_path / "script"
    script.write_text(f"echo token abcdef.0123456789abcdef key {'f' * 64}; exec sleep 600")
    with pytest.raises(Failure, match=r"was stopped after \d+ s:\ntoken \*+ key \*+$"):
        programs.run(["sh", str(script)], timeout=2, log=tmp_path / "log")
    assert (tmp_path / "log").read_text().endswith("token ******** key ********\n")


def test_a_program_that_is_half_installed_is_named_and_fails_no_look(tmp_path, monkeypatch):
    (tmp_path / "kubelet").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    [lack] = installing.not_installed(Update([], {}, version="1.34.3"), ["kubelet"])
    assert lack == "kubelet does not run: Cannot run kubelet: Exec format error"


def test_only_an_attempts_own_programs_are_killed(tmp_path):
    started, owner = tmp_path / "started", f"{tmp_path}"
    with (
        subprocess.Popen(["sleep", "600"], env={"CLEANJOIN_ATTEMPT": f"{owner}2"}) as bystander,
        ThreadPoolExecutor() as pool,
    ):
        try:
            running = pool.submit(programs.run, ["sh", "-c", f"touch {started}; sleep 30"], 30, owner=owner)
            until("the program to start", started.exists)
            programs.kill_owned(owner)
            with pytest.raises(Failure, match="exited with -9"):
                running.result()
            assert bystander.poll() is None
        finally:
            bystander.kill()
