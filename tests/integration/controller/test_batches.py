import json
import re

import pytest


@pytest.mark.parametrize("role", ["join", "revert"])
def test_a_batch_with_no_host_to_act_on_does_not_stop_the_next(ansible, refusing_host, role):
    inventory = {"balancers": {"hosts": {"lb": refusing_host}}, "kube_control_plane": {"hosts": {"cp1": refusing_host}}}

    done = ansible(inventory, {"serial": 1, "roles": [f"cleanjoin.k8s.{role}"]})

    [error] = (line for line in done.stdout.splitlines() if line.startswith("fatal:"))
    assert "cp1 cannot be reached" in error


def test_the_report_does_not_wait_for_a_host_that_skips_the_role(ansible, refusing_host, tmp_path):
    inventory = {"kube_control_plane": {"hosts": {"cp1": refusing_host}}, "others": {"hosts": {"lb": refusing_host}}}
    role = {"role": "cleanjoin.k8s.join", "when": "inventory_hostname != 'lb'"}

    done = ansible(inventory, {"roles": [role], "vars": {"cleanjoin_report": "report.json"}})

    assert done.stdout.count("cp1: refused: nothing was touched") == 1
    assert json.loads((tmp_path / "report.json").read_text())["hosts"]["cp1"]["outcome"] == "refused"


def test_the_users_later_tasks_get_the_hosts_entry(ansible, refusing_host, tmp_path):
    keep = {"copy": {"dest": "result.json", "content": "{{ cleanjoin_result | to_json }}"}, "delegate_to": "localhost"}
    tasks = [{"block": [{"include_role": {"name": "cleanjoin.k8s.join"}}], "rescue": [keep]}]

    ansible(
        {"kube_control_plane": {"hosts": {"cp1": refusing_host}}}, {"tasks": tasks}, "site.yml", "-ecleanjoin_report=r"
    )

    entry = json.loads((tmp_path / "r").read_text())["hosts"]["cp1"]
    assert "cp1 cannot be reached" in entry["cause"]
    assert entry.items() <= ({"warnings": []} | json.loads((tmp_path / "result.json").read_text())).items()


@pytest.mark.parametrize(("given", "in_the_play"), [("w2", ["w2"]), ("all", ["cp1", "w1", "w2"])])
def test_hosts_that_are_not_named_are_not_in_the_play(ansible, refusing_host, given, in_the_play):
    workers = {"hosts": dict.fromkeys(("w1", "w2"), refusing_host)}
    inventory = {"kube_control_plane": {"hosts": {"cp1": refusing_host}}, "kube_node": workers}

    done = ansible(inventory, (), "cleanjoin.k8s.join", f"-ecleanjoin_hosts={given}")

    assert re.findall(r"(?m)^(\w+) +: ok=", done.stdout) == in_the_play
