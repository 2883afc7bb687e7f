"""What must hold after a round, as seen with etcdctl, kubectl and the hosts' own tools."""

import json

from tests.scenarios.rig import observe, writer
from tests.soak.machines import BACK_OFF, OWN_FILE, OWN_TOKEN
from tests.soak.operations.changes import Maintain

_ON_A_HOST = """
    grep -rls cleanjoin /etc/systemd /etc/kubernetes /var/lib/kubelet/*.env /var/lib/kubelet/*.yaml
    find /etc/kubernetes /var/lib/kubelet /var/lib/etcd -maxdepth 2 -name '*cleanjoin*' -o -name '.*.draft'
    find /run/cleanjoin /run/cleanjoin-???????? -type f -size +0
    grep -lsE '"state": "(open|committing)"' /var/lib/cleanjoin/*/journal.json
"""
_FINAL = ("committed", "unchanged", "reverted", "refused", "skipped")
# Any upgrade by kubeadm leaves its copy of the kubelet's configuration, and `kubeadm reset` keeps that too.
_FILES = "-type f ! -path '/etc/kubernetes/tmp/kubeadm-kubelet-config*/config.yaml'"
_NAMES = f"find /etc/kubernetes /etc/systemd/system {_FILES}"
_OF_A_CLUSTER = f"find /etc/kubernetes /var/lib/etcd /var/lib/kubelet {_FILES} ! -path {OWN_FILE}"


def require_true(site, operator):
    operation = operator.operation
    names = {f"({host.name})": name for name, host in site.hosts.items()}  # `reconcile` reports on members.
    for subject, (outcome, is_the_jobs) in operator.last_words().items():
        name = names.get(subject.split()[-1], subject)
        if name not in operation.judged or outcome not in _FINAL:
            continue
        if outcome == operation.success:
            is_true = operation.is_done(site, name) or (operation.has_parts and not is_the_jobs)
        else:  # What the tasks of `maintain` have done is never undone.
            is_true = operator.has_twin or isinstance(operation, Maintain) or not operation.is_done(site, name)
        assert is_true, f"{subject} is said to be {outcome}."


def require_nothing_left_on_the_hosts(site):
    for name, host in site.hosts.items():
        assert not (left := host.sh(f"set +e; {_ON_A_HOST} :").stdout), f"This is left on {name}:\n{left}"
        assert host.run("cat", OWN_FILE).stdout == "mine\n", f"The operator's file on {name} has changed."


def require_nothing_left_in_the_cluster(site):
    if not (witness := site.witness()):
        return
    assert not (keys := observe.cluster_state(witness)["our keys"]), f"These keys are left: {keys}"
    secrets = {it["metadata"]["name"] for it in observe.objects(witness, "secrets")} - {f"bootstrap-token-{OWN_TOKEN}"}
    assert not secrets, f"These Secrets are left: {secrets}"
    for name, node in observe.nodes(witness).items():
        marks = json.dumps((node["metadata"]["labels"], node["spec"]))
        assert "cleanjoin" not in marks, f"{name} still has a mark: {marks}"
        assert not node["spec"].get("unschedulable"), f"{name} is still cordoned."
        assert "cleanjoin.k8s/cordoned-by" not in node["metadata"]["annotations"], f"{name} has our cordon's mark."


def require_blank(site, names):
    for name in names:
        left = site.hosts[name].sh(f"set +e; {_OF_A_CLUSTER}; ctr -n k8s.io containers list -q").stdout
        assert left == "", f"{name} is out of the cluster, and has:\n{left}"


def await_control_planes(site):
    for host in site.control_planes():
        observe.until(f"the API server of {host.name}", lambda host=host: observe.is_ready(host), BACK_OFF)


def require_whole(site, state):
    require_blank(site, state.absent)
    require_nothing_left_on_the_hosts(site)
    if not state.hosts:
        return
    await_control_planes(site)
    witness = site.witness()
    require_nothing_left_in_the_cluster(site)
    assert site.control_planes() == [site.hosts[it] for it in state.control_planes]
    assert observe.voters(witness) == [site.hosts[it].name for it in state.control_planes]
    observe.require_same_data(site.control_planes())
    assert observe.nodes(witness).keys() == {site.hosts[it].name for it in state.hosts}
    observe.kubectl(witness, "get", "secret", "--namespace=kube-system", f"bootstrap-token-{OWN_TOKEN}")
    observe.kubectl(witness, "wait", "nodes", "--all", "--for=condition=Ready", f"--timeout={BACK_OFF}s")
    observe.until("the Deployment's Pods", lambda: _status(witness, "deployments").get("readyReplicas") == 2, BACK_OFF)
    agents = len(state.hosts)
    observe.until("an agent on each Node", lambda: _status(witness, "daemonsets")["numberReady"] == agents, BACK_OFF)


def require_writes(site):
    for host in site.control_planes():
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


def _status(witness, kind):
    [only] = observe.objects(witness, kind)
    return only["status"]
