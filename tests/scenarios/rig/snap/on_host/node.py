"""What k8sd writes and starts on its own host."""

import json
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import containerd
from link import COMMON, SNAP, Error

CONFIG, PKI, ETCD = Path("/etc/kubernetes"), Path("/etc/kubernetes/pki"), COMMON / "var/lib/etcd"
SHARED = [
    *(f"{name}.{ending}" for name in ("ca", "front-proxy-ca", "etcd/ca") for ending in ("crt", "key")),
    *("sa.key", "sa.pub"),
]
_KUBECONFIGS = {
    "super-admin": "admin",
    "controller-manager": "controller",
    "scheduler": "scheduler",
    "kubelet": "kubelet",
}


def run(*argv):
    done = subprocess.run(argv, capture_output=True, text=True)
    if done.returncode:
        raise Error(f"{Path(argv[0]).name}: {done.stderr.strip().splitlines()[-1:]}")
    return done.stdout


def kubectl(*arguments):
    options = (f"--kubeconfig={CONFIG}/admin.conf", "--cache-dir=/tmp/kube", "--request-timeout=5s")
    return run(SNAP / "bin/kubectl", *options, *arguments)


def etcdctl(addresses, *arguments):
    tls = (f"--cacert={PKI}/etcd/ca.crt", f"--cert={PKI}/etcd/server.crt", f"--key={PKI}/etcd/server.key")
    endpoints = ",".join(f"https://{address}:2379" for address in addresses)
    return run("etcdctl", f"--endpoints={endpoints}", *tls, *arguments)


def issue(name, address, shared):
    """A host's certificates and kubeconfigs, by their paths in /etc/kubernetes, and what its cluster shares."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write(folder, {f"pki/{path}": text for path, text in shared.items()})
        host = {
            "nodeRegistration": {"name": name, "criSocket": "unix:///none"},
            "localAPIEndpoint": {"advertiseAddress": address},
        }
        cluster = {
            "kubernetesVersion": run(SNAP / "bin/kubeadm", "version", "-oshort").strip(),
            "certificatesDir": f"{scratch}/pki",
            "encryptionAlgorithm": "ECDSA-P256",
            "apiServer": {"certSANs": ["127.0.0.1"]},
        }
        documents = ({"kind": "InitConfiguration", **host}, {"kind": "ClusterConfiguration", **cluster})
        text = "\n---\n".join(json.dumps({"apiVersion": "kubeadm.k8s.io/v1beta4", **it}) for it in documents)
        (folder / "config").write_text(text)
        phase = (SNAP / "bin/kubeadm", "init", "phase")
        run(*phase, "certs", "all", f"--config={scratch}/config")
        run(*phase, "kubeconfig", "all", f"--config={scratch}/config", f"--kubeconfig-dir={scratch}")
        pki = {str(it.relative_to(folder / "pki")): it.read_text() for it in folder.glob("pki/**/*.*")}
        files = {
            f"{ours}.conf": re.sub(
                r"server: .*", "server: https://127.0.0.1:6443", (folder / f"{its}.conf").read_text()
            )
            for its, ours in _KUBECONFIGS.items()
        }
    files.update({f"pki/{path}": text for path, text in pki.items() if not re.search(r"^sa\.|healthcheck", path)})
    files.update({"pki/serviceaccount.key": pki["sa.key"], "pki/client-ca.crt": pki["ca.crt"]})
    return files, {path: pki[path] for path in SHARED}


def write(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        (folder / path).write_text(text)


def start(service, flags):
    write(COMMON / "args", {service: "".join(f'--{name}="{value}"\n' for name, value in flags.items())})
    run("snap", "start", f"k8s.{service}", "--enable")


def start_etcd(name, address, others):
    peer_url, client_url = f"https://{address}:2380", f"https://{address}:2379"
    flags = {
        "data-dir": ETCD / "data",
        "name": name,
        **dict.fromkeys(("initial-advertise-peer-urls", "listen-peer-urls"), peer_url),
        "listen-client-urls": f"{client_url},https://127.0.0.1:2379",
        "advertise-client-urls": client_url,
        "initial-cluster-state": "existing" if others else "new",
        "initial-cluster": ",".join(f"{it}={url}" for it, url in {**others, name: peer_url}.items()),
    }
    for prefix, pair in (("", "server"), ("peer-", "peer")):
        flags.update({f"{prefix}client-cert-auth": "true", f"{prefix}trusted-ca-file": PKI / "etcd/ca.crt"})
        flags.update({f"{prefix}cert-file": PKI / f"etcd/{pair}.crt", f"{prefix}key-file": PKI / f"etcd/{pair}.key"})
    start("etcd", flags)


def start_kubelet(name, address, config, containerd_base, role):
    runtime = containerd.set_up(containerd_base)
    start("containerd", runtime)
    flags = {
        "node-labels": ",".join(f"node-role.kubernetes.io/{it}=" for it in sorted({role, "worker"})),
        "kubeconfig": CONFIG / "kubelet.conf",
        "container-runtime-endpoint": runtime["address"],
        "hostname-override": name,
        "node-ip": address,
        **{flag.removeprefix("--"): it for flag, it in config.get("extra-node-kubelet-args", {}).items()},
    }
    start("kubelet", flags)
    start("kube-proxy", {})


def start_control_plane(address, etcd_servers):
    flags = {
        "advertise-address": address,
        "secure-port": 6443,
        "authorization-mode": "Node,RBAC",
        "client-ca-file": PKI / "client-ca.crt",
        "tls-cert-file": PKI / "apiserver.crt",
        "tls-private-key-file": PKI / "apiserver.key",
        "service-cluster-ip-range": "10.96.0.0/16",
        "service-account-issuer": "https://kubernetes.default.svc",
        **dict.fromkeys(("service-account-key-file", "service-account-signing-key-file"), PKI / "serviceaccount.key"),
        "etcd-servers": ",".join(etcd_servers),
        "etcd-cafile": PKI / "etcd/ca.crt",
        "etcd-certfile": PKI / "apiserver-etcd-client.crt",
        "etcd-keyfile": PKI / "apiserver-etcd-client.key",
    }
    start("kube-apiserver", flags)
    controller = {"service-account-private-key-file": PKI / "serviceaccount.key", "root-ca-file": PKI / "ca.crt"}
    controller.update({"kubeconfig": CONFIG / "controller.conf", "use-service-account-credentials": "true"})
    start("kube-controller-manager", controller)
    start("kube-scheduler", {"kubeconfig": CONFIG / "scheduler.conf"})


def services():
    return [f"k8s.{file.name}" for file in (COMMON / "args").glob("*") if file.name != "k8sd"]


def clean_up(containerd_base):
    """The snap's hook for a host that leaves. The kubeconfigs, etcd's keys and the kubelet's folder stay."""
    run("snap", "stop", *services(), "--disable", "--no-wait")
    containerd.clean_up(containerd_base)
    (COMMON / "lock/worker").unlink(missing_ok=True)
    for file in PKI.glob("*.*"):
        file.unlink()
    for folder in (ETCD, COMMON / "args"):
        shutil.rmtree(folder, ignore_errors=True)
