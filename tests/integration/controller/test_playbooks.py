"""Whole playbooks through the real ansible-playbook, on the model's hosts. Text must stay the text that it was.

Before 2.19, Ansible evaluates a template's result: as Python if it looks like a literal, and as a template once more
if it is not marked as unsafe.
"""

import json
import re

import pytest

from tests.model.world import world as modelled
from tests.model.world.by_ansible import AnsibleRun
from tests.model.world.machine import Machine
from tests.scenarios.rig.controller import NEWEST, OLDEST, ansible_programs

NAMES = {"cp1": "101", "cp2": "1e3", "cp3": "0x10", "w1": "123", "w2": "1.50"}
SAID = "['{{ 6 * 7 }}', '{% if', None]"
CLUSTER = {"apiVersion": "kubeadm.k8s.io/v1beta4", "kind": "ClusterConfiguration", "controlPlaneEndpoint": "lb:6443"}
BY_DEFAULT = (OLDEST, False)


class Numbered(Machine):
    def __init__(self, world, name, number):
        super().__init__(world, name, number)
        self.name = NAMES.get(name, name)


@pytest.fixture(
    params=[
        pytest.param(it, id=f"{it[0]}{'-native' * it[1]}", marks=() if it == BY_DEFAULT else pytest.mark.exhaustive)
        for it in (
            *((version, native) for version in (OLDEST, "2.16.20", "2.17.14", "2.18.19") for native in (False, True)),
            (NEWEST, False),
        )
    ]
)
def programs(request, monkeypatch):
    version, native = request.param
    if native:
        monkeypatch.setenv("ANSIBLE_JINJA2_NATIVE", "1")
    return ansible_programs(version)


@pytest.fixture
def world(request, monkeypatch):
    monkeypatch.setattr(modelled, "Machine", Numbered)
    with modelled.World(request.param, workers=2) as world:
        world.machines = {machine.name: machine for machine in world.inventory}
        yield world


@pytest.fixture
def play(ansible, world, tmp_path):
    def run(playbook, names, before=(), verify=(), **variables):
        """`before` has, by step, what happens in its place."""

        def start(inventory):
            done = ansible(inventory, (), f"cleanjoin.k8s.{playbook}", "-e@vars.json")
            (tmp_path / f"{playbook}.log").write_text(done.stdout + done.stderr)
            assert (tmp_path / "report.json").exists(), done.stdout[-4000:] + done.stderr
            return done, json.loads((tmp_path / "report.json").read_text())["hosts"]

        (tmp_path / "report.json").unlink(missing_ok=True)
        (tmp_path / "verify.yml").write_text(json.dumps(verify))
        given = {"hosts": names, "report": "report.json", "verify_tasks": "verify.yml" if verify else "", **variables}
        given |= {"kubeadm_config": [CLUSTER], "node_name": "{{ inventory_hostname }}"}
        (tmp_path / "vars.json").write_text(json.dumps({f"cleanjoin_{name}": it for name, it in given.items()}))
        run = AnsibleRun(world, playbook, [world.machines[name] for name in names], start)
        run.before.update(before)
        world.finish()
        (tmp_path / f"{playbook}.json").write_text(json.dumps(run.received, indent=1, sort_keys=True))
        run.outcomes = {name: entry["outcome"] for name, entry in run.report.items()}
        assert not re.search(r"DEPRECATION WARNING.*\n?.*cleanjoin|Traceback", run.output), run.output
        return run

    return run


def fails(_):
    return {"changed": False, "failed": True, "msg": SAID}


@pytest.mark.parametrize("world", [1], indirect=True)
def test_a_join_is_reverted_with_the_hosts_own_words(world, play):
    run = play("join", ["1e3"], {"start_control_plane": fails})

    assert run.outcomes == {"1e3": "reverted"}, run.output[-4000:]
    assert run.report["1e3"]["cause"] == SAID
    assert f'"msg": "{SAID} [reverted' in run.output
    [look] = (json.loads(its["calls"])[0] for _, _, its in run.received if its.get("step") == "look_at_cluster")
    assert (look["attempt"]["host"], look["request"]["patient"]) == ("1e3", False)
    assert {"promote", "remove"} <= set(run.steps)
    assert world.machines["1e3"].is_blank


@pytest.mark.exhaustive
@pytest.mark.parametrize("world", [0], indirect=True)
def test_a_cluster_is_built_and_hosts_leave_it(world, play):
    names = [*world.machines]
    run = play("cluster", names, verify=[{"ansible.builtin.assert": {"that": "true"}}])

    assert run.outcomes == dict.fromkeys(names, "committed"), run.output[-4000:]
    assert all(machine.is_in_the_cluster for machine in world.inventory)
    assert len(re.findall(r"(?m)^HOST +OUTCOME", run.output)) == 1
    assert "claim" in run.batches

    run = play("remove", ["1e3", "1.50"])

    assert run.outcomes == {"1e3": "committed", "1.50": "committed"}, run.output[-4000:]
    assert [it.name for it in world.inventory if it.node] == ["101", "123"]


@pytest.mark.exhaustive
@pytest.mark.parametrize("world", [3], indirect=True)
def test_the_first_usable_helper_is_the_last_to_be_asked_and_recover_ends_a_kept_join(world, play):
    said = world.folder / "said"
    said.write_text(SAID)
    verify = [{"ansible.builtin.template": {"src": f"{{{{ lookup('file', '{said}') }}}}", "dest": "never"}}]

    run = play("join", ["123"], verify=verify, on_failure="keep")

    assert run.outcomes == {"123": "kept"}, run.output[-4000:]
    assert SAID in run.report["123"]["cause"]
    assert [host for host, _, options in run.received if options.get("step") == "probe"] == ["101"]

    run = play("recover", ["123"], {"look_at_cluster": fails})

    assert run.outcomes == {"123": "reverted"}, run.output[-4000:]
    assert [host for host, _, options in run.received if options.get("step") == "look_at_cluster"] == ["101", "1e3"]
    assert world.machines["123"].is_blank


def tasks_of(run):
    return re.findall(r"(?m)^TASK \[(.*)\]", run.output)


@pytest.mark.parametrize("world", [1], indirect=True)
def test_the_operator_sees_few_tasks_and_at_the_end_all_about_a_failure(world, play):
    run = play("cluster", ["101", "123"], verify=[{"name": "Check", "fail": {"msg": "It is slow."}}])

    assert len([it for it in tasks_of(run) if not it.endswith("Check")]) <= 25, tasks_of(run)
    ending = run.output.partition("\nPLAY RECAP")[0].rpartition("\nTASK [")[2]
    assert re.search(r"123: reverted.*\n  task: Check\n  cause: It is slow.\n(.*\n)*  next: ", ending), ending

    run = play("cluster", ["101", "123", "1.50"])

    assert run.outcomes == {"101": "unchanged", "123": "committed", "1.50": "committed"}, run.output[-4000:]
    assert len(tasks_of(run)) <= 15, tasks_of(run)
    assert run.batches == ["probe", "claim", "commit", "close_record"]
    assert len(tasks_of(play("cluster", ["101", "123"]))) <= 6
