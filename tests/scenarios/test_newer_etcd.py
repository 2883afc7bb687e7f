"""A control plane on the versions of etcd that only $CLEANJOIN_PROGRAMS has."""

import json

import pytest

from tests.scenarios.rig import observe
from tests.scenarios.rig.bare import blank_hosts
from tests.scenarios.rig.controller import FAIL
from tests.scenarios.rig.writer import writing_to


def version_on(host):
    [endpoint] = json.loads(observe.etcdctl(host, "endpoint", "status", "-wjson").stdout)
    return endpoint["Status"]["version"]


@pytest.mark.exhaustive
@pytest.mark.parametrize("etcd_version", ["3.6", "3.7"])
def test_a_join_is_reverted_and_then_commits_and_quorum_is_restored_without_it(lab, controller, etcd_version):
    first, joiner = blank_hosts(lab, 1, 2)
    controller.inventory("cp1", "cp2")
    controller.play("bootstrap").expect(cp1="committed", cp2="skipped")
    observe.until("the founder to settle", lambda: observe.has_settled(first))
    cluster_before, host_before = observe.cluster_state(first), observe.host_state(joiner)

    with writing_to(first):
        verify = controller.write("verify.yml", [FAIL])
        run = controller.play("join", "--limit", "cp2", cleanjoin_verify_tasks=verify).expect(cp2="reverted")

        assert "A later check failed." in run.report["cp2"]["cause"]
        assert observe.cluster_state(first) == cluster_before
        assert observe.host_state(joiner) == host_before

        controller.play("join", "--limit", "cp2").expect(cp2="committed")

    assert observe.voters(joiner) == sorted(observe.nodes(joiner)) == ["n1", "n2"]
    assert [version_on(host).rpartition(".")[0] for host in (first, joiner)] == [etcd_version] * 2

    observe.etcdctl(first, "put", "/last", "write")
    joiner.off()
    controller.play("restore_quorum", cleanjoin_confirm_survivor="cp1").expect(cp1="committed")

    assert observe.voters(first) == ["n1"]
    assert observe.etcdctl(first, "get", "/last", "--print-value-only").stdout == "write\n"
