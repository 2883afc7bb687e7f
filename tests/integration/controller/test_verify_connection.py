"""The user's tasks on a host whose SSH port refuses, however the connection was chosen."""

import json
import sys

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._attempt import permit

CHECK = {"ansible.builtin.command": "true"}
WAYS = {
    "by default": ({}, {}),
    "by the inventory": ({"ansible_connection": "ssh"}, {}),
    "by the play": ({}, {"ansible_connection": "ssh"}),
}


@pytest.fixture
def play(ansible, refusing_host, tmp_path):
    def run(tasks, host_variables=(), play_variables=(), **keywords):
        (tmp_path / "verify.yml").write_text(json.dumps(tasks))
        file = str(tmp_path / "verify.yml")
        attempt = {"id": "the-id", "kind": "worker", "change": "", "tasks_timeout": 60}
        now = {"verify_tasks": file, "join_tasks": file, "attempt": attempt}
        verify = {"ansible.builtin.include_role": {"name": "cleanjoin.k8s._attempt", "tasks_from": "users_tasks"}}
        rescue = {"ansible.builtin.debug": {"msg": "RESCUED {{ ansible_failed_result.msg }}"}}
        begun = {"connection": keywords.get("connection", "ssh")}
        note = {"ansible.builtin.set_fact": {"__cleanjoin_now": now, "__cleanjoin_begin": begun}}
        variables = {"__cleanjoin_which": "verify", **dict(play_variables)}
        variables["ansible_python_interpreter"] = sys.executable
        done = ansible(
            {"all": {"hosts": {"w1.example": refusing_host | dict(host_variables)}}},
            {"vars": variables, "tasks": [note, {"block": [verify], "rescue": [rescue]}], **keywords},
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return "".join(line for line in done.stdout.splitlines() if "RESCUED" in line)

    return run


@pytest.mark.parametrize("way", WAYS)
def test_rescue_sees_the_lost_host(play, way):
    assert "cannot be reached" in play([CHECK], *WAYS[way])


def test_a_loss_of_which_ssh_says_nothing_is_told_in_a_whole_sentence(play, tmp_path):
    (silent := tmp_path / "ssh").write_text("#!/bin/sh\nexit 255\n")
    silent.chmod(0o755)
    told = play([CHECK], {"ansible_ssh_executable": str(silent)})
    assert "cannot be reached: SSH has ended, and has given no reason." in told


@pytest.mark.parametrize(
    "leniency", [{"ignore_errors": True}, {"failed_when": False}, {"ignore_unreachable": True}], ids=str
)
def test_a_check_that_is_cut_off_cannot_be_waved_through(play, leniency):
    assert "cannot be reached" in play([CHECK | leniency])


@pytest.mark.parametrize("way", ["by default", "by the inventory"])
def test_checks_on_the_controller_stay_there(play, way):
    assert play([CHECK | {"delegate_to": name} for name in ("localhost", "127.0.0.1")], *WAYS[way]) == ""


@pytest.mark.parametrize("way", ["by default", "by the inventory"])
def test_the_tasks_may_import_others(play, tmp_path, way):
    (tmp_path / "more.yml").write_text(json.dumps([{"ansible.builtin.fail": {"msg": "It was imported."}}]))
    assert "It was imported." in play([{"ansible.builtin.import_tasks": "more.yml"}], *WAYS[way])


def test_another_kind_of_connection_is_left_as_it_is(play):
    assert play([CHECK | {"connection": "local"}]) == ""
    assert play([CHECK | {"vars": {"ansible_connection": "local"}}], *WAYS["by the inventory"]) == ""
    assert play([CHECK], connection="local") == ""
    assert play([CHECK], {"ansible_connection": "local"}) == ""


def test_a_task_whose_time_is_up_names_the_limit(ansible):
    slow = {"ansible.builtin.command": "sleep 3", "timeout": 1}
    rescue = [{"cleanjoin.k8s._note_error": {}, "register": "it"}, {"ansible.builtin.debug": {"var": "it.error.cause"}}]
    here = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
    done = ansible({"all": {"hosts": {"w1": here}}}, {"tasks": [{"block": [slow], "rescue": rescue}]})
    assert "A task was stopped after 1 s: its own timeout, or the rest of cleanjoin_tasks_timeout." in done.stdout


def test_waiting_for_a_host_to_come_back_is_no_check_that_was_cut_off(play):
    assert play([{"ansible.builtin.wait_for_connection": {"timeout": 1}, "ignore_errors": True}]) == ""


@pytest.mark.parametrize("way", ["by default", "by the inventory"])
@pytest.mark.parametrize(("which", "mark"), [("join", "the-id"), ("verify", "")])
def test_all_tasks_know_their_attempt_and_only_a_join_is_marked_to_be_killed(play, way, which, mark):
    script = f'test "${permit.OWN_ATTEMPT},$CLEANJOIN_ATTEMPT" = the-id,{mark}'
    check = {"ansible.builtin.shell": script, "delegate_to": "localhost"}
    assert play([check], WAYS[way][0], {"__cleanjoin_which": which}) == ""
