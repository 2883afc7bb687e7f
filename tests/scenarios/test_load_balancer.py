"""HAProxy as the controlPlaneEndpoint. It prefers the joiner, and then a control plane that is dead."""

import pytest

from tests.scenarios.rig import balancer as haproxy
from tests.scenarios.rig import bare, observe


def sessions_of(balancer, server):
    rows = balancer.run("curl", "-sf", "http://127.0.0.1:8404/;csv").stdout.splitlines()
    [row] = (row.split(",") for row in rows if row.startswith(f"api,{server},"))
    return int(row[7])


@pytest.mark.exhaustive
def test_joins_are_reverted_and_commit_through_it(lab, controller):
    first, dead, joiner, worker, balancer = bare.blank_hosts(lab, 1, 2, 3, 11, 21)
    haproxy.start(balancer, joiner=joiner, dead=dead, first=first)
    documents = bare.documents()
    documents["ClusterConfiguration"]["controlPlaneEndpoint"] = f"{balancer.address}:6443"
    controller.variables["cleanjoin_kubeadm_config"] = [*documents.values()]
    controller.inventory("cp1", "cp2")
    controller.play("cluster").expect(cp1="committed", cp2="committed")
    controller.inventory("cp1", "cp2", "cp3", "w1")
    through_it = {"command": "kubectl --kubeconfig=/etc/kubernetes/admin.conf get nodes", "delegate_to": "cp1"}
    joiner_is_up = f"curl -s 'http://{balancer.address}:8404/;csv' | grep -q '^api,joiner,.*,UP,'"
    in_rotation = {"shell": f"until {joiner_is_up}; do sleep 0.5; done", "delegate_to": "cp1"}
    verify = controller.write("verify.yml", [in_rotation, through_it, {"fail": {"msg": "On fire."}}])

    def fails_and_then_commits(name, host):
        before = observe.cluster_state(first), observe.host_state(host)
        sessions = sessions_of(balancer, "joiner")
        run = controller.play("join", f"-l{name}", cleanjoin_verify_tasks=verify).expect(**{name: "reverted"})
        assert run.report[name]["cause"] == "On fire."
        assert (observe.cluster_state(first), observe.host_state(host)) == before
        assert sessions_of(balancer, "joiner") > sessions
        controller.play("join", f"-l{name}").expect(**{name: "committed"})

    # At first its etcd lives on, since no cluster grows while quorum would depend on the joiner.
    dead.run("mv", "/etc/kubernetes/manifests/kube-apiserver.yaml", "/tmp")
    dead.block_ports(6443)
    observe.until("its endpoint to go", lambda: observe.cluster_state(first)["API servers"] == [first.address])
    fails_and_then_commits("cp3", joiner)

    dead.off()
    components = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")
    late = {f"Pod kube-system/{name}-n3" for name in components}
    observe.until("cp3 to settle", lambda: observe.cluster_state(first).keys() >= {*late, "Lease kube-node-lease/n3"})
    fails_and_then_commits("w1", worker)

    assert observe.voters(first) == ["n1", "n2", "n3"]
    assert sorted(observe.nodes(first)) == ["n1", "n11", "n2", "n3"]
