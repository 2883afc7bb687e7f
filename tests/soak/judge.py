"""What must hold after a round, as seen with etcdctl, kubectl and the hosts' own tools."""

import json

from tests.scenarios.rig import observe, writer
from tests.soak.machines import OWN_FILE, OWN_TOKEN
from tests.soak.operations import Maintain
from tests.soak.state import CONTROL_PLANES

_BACK_OFF = 400  # The kubelet waits up to five minutes before it starts a container that has crashed.
_API_SERVER = "/etc/kubernetes/manifests/kube-apiserver.yaml"
_ON_A_HOST = """
    grep -rls cleanjoin /etc/systemd /etc/kubernetes /var/lib/kubelet/*.env /var/lib/kubelet/*.yaml
    find /etc/kubernetes /var/lib/kubelet /var/lib/etcd -maxdepth 2 -name '*cleanjoin*' -o -name '.*.draft'
    find /run/cleanjoin -type f -size +0
    grep -lsE '"state": "(open|committing)"' /var/lib/cleanjoin/*/journal.json
"""
_NAMES = "find /etc/kubernetes /etc/systemd/system -type f"
_OF_A_CLUSTER = f"find /etc/kubernetes /var/lib/etcd /var/lib/kubelet -type f ! -path {OWN_FILE}"


def require_true(site, operator):
    operation = operator.operation
    for name, (outcome, is_the_jobs) in operator.last_words().items():
        if name not in operation.hosts or outcome == "unchanged":
            continue
        if outcome == operation.success:
            is_true = operation.is_done(site, name) or (operation.has_parts and not is_the_jobs)
        else:  # A colleague may have done it, and what the tasks of `maintain` have done is never undone.
            is_true = operator.rival_runs or isinstance(operation, Maintain) or not operation.is_done(site, name)
        assert is_true, f"{name} is said to be {outcome}."


def require_nothing_left(site):
    for name, host in site.hosts.items():
        assert host.sh(f"set +e; {_ON_A_HOST}", check=False).stdout == "", f"Something is left on {name}."
        assert host.run("cat", OWN_FILE).stdout == "mine\n"
    if witness := site.witness():
        assert observe.cluster_state(witness)["our keys"] == []
        assert {it["metadata"]["name"] for it in observe.objects(witness, "secrets")} <= {
            f"bootstrap-token-{OWN_TOKEN}"
        }
        for name, node in observe.nodes(witness).items():
            marks = (node["metadata"]["labels"], node["spec"])
            assert "cleanjoin" not in json.dumps(marks), f"{name} still has a mark: {marks}"
            assert not node["spec"].get("unschedulable"), f"{name} is still cordoned."


def await_control_planes(site):
    for host in (it for it in site.hosts.values() if it.sh(f"ls {_API_SERVER}", check=False).stdout):
        observe.until(f"the API server of {host.name}", lambda host=host: observe.is_ready(host), _BACK_OFF)


def require_whole(site, state):
    for name in state.absent:
        left = site.hosts[name].sh(f"{_OF_A_CLUSTER} 2>&-; ctr -n k8s.io containers list -q; :", check=False).stdout
        assert left == "", f"{name} is out of the cluster, and has:\n{left}"
    if not state.hosts:
        return
    await_control_planes(site)
    witness = site.witness()
    assert all(observe.is_ready(site.hosts[it]) for it in state.control_planes)
    assert observe.voters(witness) == [site.hosts[it].name for it in state.control_planes]
    assert observe.nodes(witness).keys() == {site.hosts[it].name for it in state.hosts}
    observe.kubectl(witness, "get", "secret", "--namespace=kube-system", f"bootstrap-token-{OWN_TOKEN}")
    observe.kubectl(witness, "wait", "nodes", "--all", "--for=condition=Ready", f"--timeout={_BACK_OFF}s")
    observe.until("the Deployment's Pods", lambda: _ready_pods(witness) == 2, _BACK_OFF)


def require_writes(site):
    for host in (site.hosts[it] for it in site.identities() if it in CONTROL_PLANES):
        lost = site.written - writer.stored(host)
        assert not lost, f"{host.name} lacks {len(lost)} acknowledged writes, such as {min(lost)}."


def lasting(site):
    """By host in the cluster, what only a join, a removal or a restore may change."""
    return {name: {*its, *site.hosts[name].sh(_NAMES).stdout.splitlines()} for name, its in site.identities().items()}


def require_same(site, earlier, but):
    now = lasting(site)
    for name in earlier.keys() - {*but}:
        differences = now.get(name, set()) ^ earlier[name]
        assert not differences, f"The Node, the member or the files of {name} are others: {differences}"


def _ready_pods(witness):
    [web] = observe.objects(witness, "deployments")
    return web["status"].get("readyReplicas")
