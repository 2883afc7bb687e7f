"""The cluster and the hosts as seen from outside: through etcdctl, kubectl and the hosts' own tools."""

import json
from contextlib import suppress

import yaml

from tests.support import waiting

SETTINGS = "/etc/lab-settings"  # Shell variables, on a host whose cluster is not where it usually is.
# Ours, the runtime's, Ansible's, and what any running machine writes.
_NOT_COMPARED = (
    *("/var/lib/cleanjoin", "/var/lib/containerd", "/var/log/journal", "/var/log/wtmp*", "/var/log/lastlog"),
    *("/home/*/.ansible", "/root/.ansible", "/tmp", "/var/tmp", "*/__pycache__"),
)


def until(what, look, seconds=120):
    return waiting.until(what, look, seconds, interval=0.3)  # Each look starts a program on a host.


def kubectl(host, *arguments, **options):
    command = f'kubectl --cache-dir=/tmp/kube --server="${{SERVER:-https://{host.address}:6443}}"'
    return _with_settings(host, command, arguments, options)


def objects(host, kinds, *arguments):
    return json.loads(kubectl(host, "get", kinds, "--all-namespaces", "-ojson", *arguments).stdout)["items"]


def nodes(host):
    return {node["metadata"]["name"]: node for node in objects(host, "nodes")}


def heartbeats(host):
    """When each kubelet last renewed its Lease. A new kubelet can take ten seconds to make one."""
    leases = objects(host, "leases", "--field-selector=metadata.namespace=kube-node-lease")
    return {lease["metadata"]["name"]: lease["spec"]["renewTime"] for lease in leases}


def is_ready(host):
    return kubectl(host, "get", "--raw=/readyz", "--request-timeout=3s", check=False).returncode == 0


def has_settled(founder):
    """Whether a new cluster has all that it makes by itself."""
    leases = {lease["metadata"]["name"] for lease in objects(founder, "leases")}
    manifests = founder.sh("ls /etc/kubernetes/manifests", check=False).stdout.split()
    has_pods = len(objects(founder, "pods")) == len(manifests)
    return has_pods and leases > {founder.name, "kube-controller-manager", "kube-scheduler"}


def kubelet_is_held_back(host):
    """Once systemd has decided on it after a boot."""

    def shown(name):
        return host.run("systemctl", "show", "kubelet", f"--property={name}", "--value").stdout.strip()

    until("the kubelet's turn", lambda: shown("ConditionTimestamp"))
    return (shown("ConditionResult"), shown("ActiveState")) == ("no", "inactive")


def etcdctl(host, *arguments, **options):
    pair = "$PKI/${PAIR:-healthcheck-client}"
    command = f"etcdctl --endpoints=$ETCD --cacert=$PKI/ca.crt --cert={pair}.crt --key={pair}.key"
    return _with_settings(host, command, arguments, options)


def _with_settings(host, command, arguments, options):
    usual = "PKI=/etc/kubernetes/pki/etcd ETCD=https://127.0.0.1:2379"
    script = f'{usual}; [ ! -e {SETTINGS} ] || . {SETTINGS}; exec {command} "$@"'
    return host.run("sh", "-c", script, "-", *arguments, **options)


def members(host):
    """Each member's name, peer URL and role, by its ID."""
    return {
        f"{member['ID']:x}": (
            member.get("name", ""),
            *member["peerURLs"],
            "learner" if member.get("isLearner") else "voter",
        )
        for member in json.loads(etcdctl(host, "member", "list", "-wjson").stdout)["members"]
    }


def member_id(host, name):
    [found] = (member_id for member_id, (its_name, *_) in members(host).items() if its_name == name)
    return found


def voters(host):
    """Their names. Fails if there is any other member."""
    listed = members(host).values()
    assert {role for _name, _url, role in listed} == {"voter"}
    return sorted(name for name, _url, _role in listed)


def require_same_data(hosts):
    """Members that have drifted apart still have quorum, and each answers from its own data."""
    revision = min(json.loads(etcdctl(host, "get", "/", "-wjson").stdout)["header"]["revision"] for host in hosts)
    ask = ("get", "--prefix", "/", f"--rev={revision}", "-wjson")
    first, *others = (json.loads(etcdctl(host, *ask).stdout)["kvs"] for host in hosts)
    for host, keys in zip(hosts[1:], others, strict=True):
        is_same = keys == first  # So that a failure does not print them all.
        assert is_same, f"{host.name} has other data than {hosts[0].name} at revision {revision}."


def cluster_state(host):
    def identity(item):
        metadata = item["metadata"]
        name = f"{item['kind']} {metadata.get('namespace', '')}/{metadata['name']}"
        if item["kind"] == "Secret":
            return name, (item["data"], metadata.get("ownerReferences"))
        return name, metadata["uid"] if item["kind"] == "Node" else None

    kinds = "nodes,leases,secrets,csinodes,pods,csr,roles,rolebindings"
    [service] = objects(host, "endpointslices", "--selector=kubernetes.io/service-name=kubernetes")
    return {
        **dict(map(identity, objects(host, kinds))),
        "members": members(host),
        "API servers": sorted(address for endpoint in service["endpoints"] for address in endpoint["addresses"]),
        "our keys": etcdctl(host, "get", "--prefix", "--keys-only", "/cleanjoin").stdout.split(),
    }


def require_cluster_state(host, expected):
    """An API server that has died or come back takes some seconds to leave or join its Service."""
    with suppress(AssertionError):
        until("the Service", lambda: cluster_state(host)["API servers"] == expected["API servers"], 60)
    assert cluster_state(host) == expected


def require_gone(witness, host):
    state = cluster_state(witness)
    assert host.name not in [name for name, *_ in state["members"].values()]
    assert [key for key in state if key.endswith((f"/{host.name}", f"-{host.name}"))] == state["our keys"] == []
    if host.is_running():
        assert host.sh("find /etc/kubernetes /var/lib/etcd /var/lib/kubelet -type f 2>&-", check=False).stdout == ""
        assert host.sh("ctr -n k8s.io containers list -q").stdout == ""
        assert host.sh("grep -rl cleanjoin /etc", check=False).stdout == ""


def host_state(host):
    pruned = " -o ".join(f"-path '{path}'" for path in _NOT_COMPARED)
    script = rf"""
        find / /var/lib/kubelet -xdev \( {pruned} \) -prune \
            -o -type f -printf 'file %p %m %u:%g %s %T@\n' -o -printf '%y %p %m %u:%g %l\n'
        find /etc /var/lib/kubelet -type f -exec sha256sum {{}} +
        for space in $([ ! -S /run/containerd/containerd.sock ] || ctr namespaces list -q); do
            ctr -n $space containers list -q | sed "s/^/container $space /"
            ctr -n $space tasks list | tail -n +2
        done
        ss -Hltn | awk '{{print "port", $4}}' | grep -v '^port 127.0.0.1:[3-6][0-9]\{{4\}}$'
        findmnt -rno TARGET | grep -v '^/run/user' | sed 's/^/mount /'
        systemctl show kubelet -p UnitFileState,DropInPaths,NeedDaemonReload
        systemctl list-units --plain --no-legend --state=active,activating 'snap.*' | cut -d' ' -f1
        systemctl show kubelet -p ActiveState | sed 's/=activ.*/=started/'
    """
    return set(host.sh(script).stdout.splitlines())


def untouched(hosts):
    return [(host_state(host), host.sh("ls /var/lib/cleanjoin", check=False).stdout) for host in hosts]


def as_kubeadm_leaves_it(control_plane, host):
    """What must not tell a host of ours from one that bare kubeadm joined."""
    node = nodes(control_plane)[host.name]
    paths = host.sh("find /etc/kubernetes /etc/systemd/system -type f").stdout.split()
    read = [path for path in paths if "/manifests/" in path] + ["/var/lib/kubelet/config.yaml"]
    files = {path: yaml.safe_load(host.run("cat", path).stdout) for path in read}
    if etcd := files.get("/etc/kubernetes/manifests/etcd.yaml"):
        # Both list the same members, but in an order that depends on their random IDs.
        command = etcd["spec"]["containers"][0]["command"]
        command[:] = [sorted(word.split("=", 1)[1].split(",")) if "-cluster=" in word else word for word in command]
    flags = host.run("cat", "/var/lib/kubelet/kubeadm-flags.env").stdout.split('"')[1].split()
    return {
        "paths": sorted(paths),
        "kubelet flags": sorted(flags),
        "labels": node["metadata"]["labels"],
        "taints": sorted(
            (taint["key"], taint.get("value"), taint["effect"])
            for taint in node["spec"].get("taints", [])
            if not taint["key"].startswith("node.kubernetes.io/")
        ),
        **files,
    }
