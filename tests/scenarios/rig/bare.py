"""Clusters that plain kubeadm builds, from a configuration that uses what users use."""

import json
import secrets
import time

import yaml

from tests.lab import KUBEADM_CONFIG
from tests.scenarios.rig import observe
from tests.support.programs import KUBERNETES_VERSION, digest

JOIN_SCRIPT = "cat > /tmp/kubeadm.yaml && kubeadm join --config=/tmp/kubeadm.yaml"
_PATCHES = {
    "etcd+merge.json": {"metadata": {"annotations": {"lab.test/patched": "etcd"}}},
    "kube-apiserver+merge.json": {"metadata": {"annotations": {"lab.test/patched": "apiserver"}}},
    "kubeletconfiguration+merge.json": {
        "registerWithTaints": [{"key": "lab.test/patched", "effect": "PreferNoSchedule"}]
    },
}


def documents(kubernetes=KUBERNETES_VERSION):
    by_kind = {document["kind"]: document for document in yaml.safe_load_all(KUBEADM_CONFIG.read_text())}
    for kind in ("InitConfiguration", "JoinConfiguration"):
        by_kind[kind]["patches"] = {"directory": "/etc/kubeadm-patches"}
        by_kind[kind]["nodeRegistration"]["kubeletExtraArgs"] = [
            {"name": "node-labels", "value": "lab.test/rack=7"},
            {"name": "max-pods", "value": "77"},
        ]
    cluster = by_kind["ClusterConfiguration"]
    cluster["kubernetesVersion"] = f"v{kubernetes}"
    cluster["etcd"]["local"]["extraArgs"] = [{"name": "quota-backend-bytes", "value": "3000000000"}]
    audit = {"name": "audit", "hostPath": "/var/log/audit-k8s", "mountPath": "/audit", "pathType": "DirectoryOrCreate"}
    cluster["apiServer"] = {"extraArgs": [{"name": "event-ttl", "value": "30m"}], "extraVolumes": [audit]}
    return by_kind


def blank_hosts(lab, *numbers):
    hosts = lab.up(*numbers)
    for host in hosts:
        for name, patch in _PATCHES.items():
            host.write(f"/etc/kubeadm-patches/{name}", json.dumps(patch))
    return hosts


def reimage(lab, host, *, in_memory=False):
    """A blank disk, and with it a new machine ID."""
    if in_memory:
        host.get_disk_in_memory()
    else:
        host.off()
        host.disk.delete()
    [host] = blank_hosts(lab, host.number)
    host.write("/etc/machine-id", f"{secrets.token_hex(16)}\n")
    return host


def init(host, kubernetes=KUBERNETES_VERSION):
    host.write("/tmp/kubeadm.yaml", yaml.safe_dump_all(documents(kubernetes).values()))
    host.run("kubeadm", "init", "--config=/tmp/kubeadm.yaml")


def join(helper, host, *, control_plane, check=True, **more):
    """`more` goes into the JoinConfiguration."""
    document = {**join_document(helper, helper.run("kubeadm", "token", "create").stdout.strip()), **more}
    if control_plane:
        document["controlPlane"] = {"certificateKey": upload_certificates(helper)}
    return host.run("sh", "-c", JOIN_SCRIPT, input=json.dumps(document), check=check)


def fail_at_the_learner(helper, joiner, seconds):
    """The join meets a firewall, which stays."""
    joiner.block_ports(2380)
    joiner.block_ports(2380, outgoing=True)
    done = join(helper, joiner, control_plane=True, check=False, timeouts={"etcdAPICall": f"{seconds}s"})
    assert "can only promote a learner member which is in sync" in done.stderr


def make_an_admin(client, control_plane):
    for file in ("/etc/kubernetes/admin.conf", "/etc/kubernetes/pki/ca.crt"):
        client.write(file, control_plane.run("cat", file).stdout)


def join_document(helper, token):
    discovery = {"apiServerEndpoint": f"{helper.address}:6443", "token": token, "unsafeSkipCAVerification": True}
    return {**documents()["JoinConfiguration"], "discovery": {"bootstrapToken": discovery}}


def upload_certificates(helper):
    key, given = secrets.token_hex(32), documents()
    text = yaml.safe_dump_all([{**given["InitConfiguration"], "certificateKey": key}, given["ClusterConfiguration"]])
    script = "cat > /tmp/upload.yaml && kubeadm init phase upload-certs --upload-certs --config=/tmp/upload.yaml"
    helper.run("sh", "-c", script, input=text)
    return key


def cluster(lab, size):
    """Boots a cluster of this many control planes from its snapshot, which is made on first use."""
    recipe = digest(documents(lab.kubernetes), _PATCHES)
    name = f"bare-{size}-{recipe}"
    if not lab.has_snapshot(name):
        _build(lab, size)
        lab.snapshot(name)
    booted = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime())
    hosts = lab.restore(name)
    _settle(hosts, booted)
    return hosts


def _build(lab, size):
    if size == 1:
        lab.down()
        [first] = blank_hosts(lab, 1)
        init(first, lab.kubernetes)
    else:
        first = cluster(lab, size - 1)[0]
        join(first, *blank_hosts(lab, size), control_plane=True)
    observe.until("the mirror Pods", lambda: len(observe.objects(first, "pods")) == 4 * size)
    # These would expire in the middle of some later test.
    observe.kubectl(first, "delete", "secrets,csr", "--all", "--namespace=kube-system")
    for kind in ("role", "rolebinding"):
        observe.kubectl(first, "delete", kind, "kubeadm:kubeadm-certs", "--namespace=kube-system", "--ignore-not-found")


def _settle(hosts, booted):
    for host in hosts:
        observe.until(f"the API server of {host.name}", lambda host=host: observe.is_ready(host))
    # Or the controllers would first wait for the leases of their former selves to run out.
    leases = ("--namespace=kube-system", "lease", "kube-controller-manager", "kube-scheduler")
    observe.kubectl(hosts[0], "delete", "--ignore-not-found", "--wait=false", *leases)
    observe.until("new leaders", lambda: observe.kubectl(hosts[0], "get", *leases, check=False).returncode == 0)
    addresses = sorted(host.address for host in hosts)
    observe.until("every API server's endpoint", lambda: observe.cluster_state(hosts[0])["API servers"] == addresses)

    def renewed_identities():
        leases = observe.objects(hosts[0], "leases", "--selector=apiserver.kubernetes.io/identity")
        return sum(lease["spec"]["renewTime"] > booted for lease in leases)

    # Those of a snapshot that is over an hour old are collected at boot, and come back a little later.
    observe.until("every API server's Lease", lambda: renewed_identities() == len(hosts))
    observe.until("every kubelet's Lease", lambda: len(observe.heartbeats(hosts[0])) == len(hosts))
