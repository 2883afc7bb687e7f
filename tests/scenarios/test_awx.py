"""Jobs as AWX runs them: each from a copy of the project, with a survey's answers."""

import json
import re

import pytest

from tests.scenarios.rig import awx, bare, leaks, observe
from tests.support import manual
from tests.support.programs import CHECKOUT

ODD = """w'1 "x"; $(id) {{ 6*7 }}"""


def test_a_check_changes_nothing_a_failed_join_says_so_in_its_artifacts_and_the_next_commits(lab, controller, first):
    [worker] = bare.blank_hosts(lab, 11)
    controller.inventory("cp1")
    inventory = controller.folder / "inventory"
    inventory.mkdir()
    (controller.folder / "hosts.ini").rename(inventory / "hosts")
    (inventory / "odd.json").write_text(json.dumps({"kube_node": {"hosts": {ODD: {"ansible_host": worker.address}}}}))
    source = awx.copy_repository(controller.folder / "repository")
    # Named as one of our playbooks is, beside which it must not be looked for.
    (source / "join.yml").write_text(json.dumps([leaks.REMEMBER, {"ansible.builtin.fail": {"msg": "{{ why }}"}}]))
    project = awx.Project(lab, source, inventory)
    answers = {
        "cleanjoin_hosts": f"cp1,\r\n{ODD}\r\n",
        "cleanjoin_kubeadm_config": (controller.folder / "kubeadm.yaml").read_text().replace("\n", "\r\n"),
        "cleanjoin_step_timeout": "60",
        "cleanjoin_on_failure": "",
    }
    before = observe.cluster_state(first), observe.host_state(worker)

    run = project.run("join", check=True, **answers).expect(cp1="unchanged", **{ODD: "unchanged"})
    assert run.report[ODD]["planned"].startswith("join as a worker")

    run = project.run("join", cleanjoin_verify_tasks="join.yml", why=ODD, **answers)
    assert run.expect(cp1="unchanged", **{ODD: "reverted"}).report[ODD]["cause"] == ODD
    assert (observe.cluster_state(first), observe.host_state(worker)) == before
    credentials = leaks.remembered([worker])
    assert credentials
    assert leaks.found_in(run.events, credentials) == []

    project.run("join", **answers).expect(cp1="unchanged", **{ODD: "committed"})
    assert sorted(observe.nodes(first)) == ["n1", "n11"]


@pytest.mark.exhaustive
def test_a_cancelled_job_of_a_users_project_is_mended_by_recover_from_a_new_copy(lab, controller, first):
    [joiner] = bare.blank_hosts(lab, 2)
    controller.inventory("cp1", "cp2")
    source = controller.folder / "project"
    requirements, wrapper = map(manual.example, ("# collections/requirements.yml", "# playbooks/join.yml"))
    files = {
        "collections/requirements.yml": re.sub(r"https://\S+", f"file://{CHECKOUT}", requirements),
        **{f"playbooks/{it}.yml": wrapper.replace("k8s.join", f"k8s.{it}") for it in ("join", "recover")},
        "kubeadm.yaml": json.dumps(bare.documents()["JoinConfiguration"]),
    }
    for name, text in files.items():
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).write_text(text)
    project = awx.Project(lab, source, controller.folder / "hosts.ini")
    answers = {"cleanjoin_hosts": "all", "cleanjoin_kubeadm_config": "kubeadm.yaml", "cleanjoin_step_timeout": "30"}
    before = observe.cluster_state(first), observe.host_state(joiner)

    def has_a_learner():
        observe.until("the learner", lambda: len(observe.members(first)) == 2)

    assert project.run("join", cancel_after=has_a_learner, **answers).ending == "canceled"
    assert len(observe.members(first)) == 2

    project.run("recover", **answers).expect(cp1="unchanged", cp2="reverted")
    assert (observe.cluster_state(first), observe.host_state(joiner)) == before
