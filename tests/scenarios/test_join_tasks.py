"""The user's own tasks make the join, with bare kubeadm."""

import pytest

from tests.scenarios.rig import bare, observe
from tests.scenarios.rig.writer import writing_to
from tests.support import manual
from tests.support.programs import CHECKOUT

pytestmark = pytest.mark.exhaustive

JOIN = (CHECKOUT / "docs/examples/join.yml").read_text()
FAIL = "\n- {name: Check the rack, ansible.builtin.fail: {msg: The rack is on fire.}}\n"


@pytest.fixture
def first(lab, controller):
    [first] = bare.cluster(lab, 1)
    first.write("/etc/kubeadm.yaml", (controller.folder / "kubeadm.yaml").read_text())
    controller.variables = {"join_options": "--ignore-preflight-errors=SystemVerification"}
    first.run("kubeadm", "token", "create", "--description=someone else's")
    return first


def test_a_join_whose_etcd_never_starts_is_reverted_and_then_commits_in_the_users_playbook(lab, controller, first):
    joiner, worker = bare.blank_hosts(lab, 2, 11)
    controller.inventory("cp1", "cp2", "w1")
    controller.write("join.yml", JOIN)
    joiner.break_image("etcd")
    cluster_before, host_before = observe.cluster_state(first), observe.host_state(joiner)

    with writing_to(first):
        run = controller.play("join", "-lcp2", cleanjoin_join_tasks="join.yml", cleanjoin_tasks_timeout=20)

    run.expect(cp2="reverted")
    assert run.report["cp2"]["failed_task"] == "Run kubeadm join"
    assert "removed the etcd member" in run.report["cp2"]["undone"]
    assert observe.cluster_state(first) == cluster_before
    assert observe.host_state(joiner) == host_before
    assert joiner.sh("grep -lx kubeadm /proc/[0-9]*/comm", check=False).stdout == ""

    joiner.mend_image("etcd")
    playbook = controller.write("site.yml", manual.example("# site.yml"))
    controller.play(playbook).expect(cp1="unchanged", cp2="committed", w1="committed")

    assert observe.voters(first) == ["n1", "n2"]
    assert sorted(observe.nodes(first)) == ["n1", "n11", "n2"]
    assert observe.cluster_state(first)["our keys"] == []
    worker.reboot()
    observe.until("the kubelet", lambda: worker.sh("ss -Hltn sport = 10250").stdout)


def test_kubeadm_gives_up_by_itself_on_an_etcd_that_never_starts(lab, controller, first):
    [joiner] = bare.blank_hosts(lab, 2)
    controller.inventory("cp1", "cp2")
    joiner.break_image("etcd")
    before = observe.cluster_state(first), observe.host_state(joiner)

    run = controller.play("join", "-lcp2", cleanjoin_join_tasks=controller.write("join.yml", JOIN))

    run.expect(cp2="reverted")
    assert "can only promote a learner" in run.report["cp2"]["cause"]
    assert (observe.cluster_state(first), observe.host_state(joiner)) == before


@pytest.mark.parametrize("name", ["cp2", "w1"])
def test_a_whole_join_is_reverted_when_a_later_task_fails(lab, controller, first, name):
    [joiner] = bare.blank_hosts(lab, 2 if name == "cp2" else 11)
    controller.inventory("cp1", name)
    before = observe.cluster_state(first), observe.host_state(joiner)

    with writing_to(first):
        run = controller.play("join", f"-l{name}", cleanjoin_join_tasks=controller.write("join.yml", JOIN + FAIL))

    run.expect(**{name: "reverted"})
    assert run.report[name]["cause"] == "The rack is on fire."
    assert "deleted the Node and what it left" in run.report[name]["undone"]
    assert (observe.cluster_state(first), observe.host_state(joiner)) == before


def test_tasks_that_join_nothing_do_not_commit(lab, controller, first):
    [worker] = bare.blank_hosts(lab, 11)
    controller.inventory("cp1", "w1")
    before = observe.cluster_state(first), observe.host_state(worker)

    run = controller.play("join", "-lw1", cleanjoin_join_tasks=controller.write("join.yml", [{"ping": {}}]))

    assert "has not configured the host's kubelet" in run.expect(w1="reverted").report["w1"]["cause"]
    assert (observe.cluster_state(first), observe.host_state(worker)) == before


def test_a_job_that_is_cancelled_in_kubeadm_is_mended_by_recover(lab, controller, first):
    [joiner] = bare.blank_hosts(lab, 2)
    controller.inventory("cp1", "cp2")
    before = observe.cluster_state(first), observe.host_state(joiner)
    given = {"cleanjoin_join_tasks": controller.write("join.yml", JOIN), "cleanjoin_tasks_timeout": 40}

    with controller.in_background("join", cleanjoin_step_timeout=20, **given):
        observe.until("the learner", lambda: len(observe.members(first)) == 2)
        controller.cancel()
    observe.until("kubeadm to go on without its job", lambda: "n2" in observe.nodes(first))

    controller.play("recover").expect(cp1="unchanged", cp2="reverted")
    assert (observe.cluster_state(first), observe.host_state(joiner)) == before
