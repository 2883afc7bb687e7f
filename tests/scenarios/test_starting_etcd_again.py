"""A kubelet that finds Pods' volumes at its start asks for its Node before it starts any Pod, etcd's too. An API server
that has lost etcd holds that question for a minute, twice. Each real host has such a Pod, if only kube-proxy's.
"""

import re

import pytest

from tests.scenarios.rig import bare, observe, running, workloads
from tests.scenarios.rig.controller import FAIL

pytestmark = pytest.mark.exhaustive


@pytest.fixture(autouse=True)
def less_than_a_minute(controller):
    controller.variables["cleanjoin_step_timeout"] = 50


def test_after_restore_quorum_which_leaves_a_workloads_own_etcd_alone(lab, controller):
    first, second = bare.cluster(lab, 2)
    controller.inventory("cp1", "cp2")
    workloads.run_an_agent_everywhere(first, container="etcd")
    agent = first.sh("pgrep -xf 'sleep 77777'").stdout
    bare.reimage(lab, second)

    controller.play("restore_quorum", cleanjoin_confirm_survivor="cp1").expect(cp1="committed")

    assert observe.voters(first) == ["n1"]
    assert first.sh("pgrep -xf 'sleep 77777'").stdout == agent


def test_in_the_rollback_of_a_flag_of_etcd(first, controller):
    controller.inventory("cp1")
    workloads.run_an_agent_everywhere(first)
    documents, flags = bare.documents(), running.flags(first, "etcd")
    documents["ClusterConfiguration"]["etcd"]["local"]["extraArgs"][0]["value"] = "4000000000"
    verify = controller.write("verify.yml", [FAIL])

    run = controller.play("reconfigure", cleanjoin_kubeadm_config=[*documents.values()], cleanjoin_verify_tasks=verify)

    run.expect(cp1="reverted")
    assert run.report["cp1"]["cause"] == "A later check failed."
    assert running.flags(first, "etcd") == flags
    assert observe.is_ready(first)


def test_in_the_rollback_of_a_second_voter_whose_etcd_has_stopped(lab, first, controller):
    bare.blank_hosts(lab, 2)
    controller.inventory("cp1", "cp2")
    workloads.run_an_agent_everywhere(first)
    stop_etcd = f"until {workloads.HAS_A_VOLUME}; do sleep 1; done; systemctl stop kubelet; pkill -9 -x etcd"
    verify = controller.write("verify.yml", [{"ansible.builtin.shell": stop_etcd}, FAIL])

    run = controller.play("join", cleanjoin_verify_tasks=verify).expect(cp1="unchanged", cp2="reverted")

    assert "started the host's etcd again, for quorum" in run.report["cp2"]["done"]
    assert not re.search(r"Gave up after \d+ s waiting for the host's etcd", run.output)
    assert observe.voters(first) == sorted(observe.nodes(first)) == ["n1"]
