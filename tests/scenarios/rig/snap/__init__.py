"""A stand-in for the k8s snap, which cannot be installed on the lab.

Its commands, output, paths and order of work are those of k8sd's source at commit 1417866. etcd, containerd and
Kubernetes are real. microcluster is a JSON file that each k8sd copies to the others, so it has no quorum to lose.
"""

import json
from pathlib import Path

import yaml

from tests.lab import KUBEADM_CONFIG
from tests.lab.build import LAYERS, PYTHON
from tests.scenarios.rig import observe

SNAP = "/snap/k8s/current"
_SERVICES = (
    *("k8sd", "etcd", "containerd", "kubelet", "kube-proxy", "k8s-apiserver-proxy"),
    *("kube-apiserver", "kube-controller-manager", "kube-scheduler"),
)
_COMMANDS = ("bootstrap", "get-join-token", "join-cluster", "remove-node", "status", "local-node-status")
_UNIT = """\
[Unit]
StartLimitIntervalSec=0
[Service]
ExecStart={command}
Restart=always
RestartSec=1
KillMode=process
TimeoutStopSec=5
[Install]
WantedBy=multi-user.target
"""
# The lab's boot waits for a unit of that name.
_NO_CONTAINERD = "[Service]\nType=oneshot\nRemainAfterExit=yes\nExecStart=/bin/true\n"
# Each command is a link to the script, so that the process list shows `k8s COMMAND` as it does for the real one.
_K8S = f'#!/bin/bash\ncd {SNAP}/commands && PYTHONHOME=/opt/python3.9 exec -a k8s {PYTHON} "$@"\n'
_INSTALL = f"""
    systemctl disable --now kubelet
    systemctl stop containerd
    mkdir -p {SNAP}/bin {SNAP}/commands /var/snap/k8s/common
    mv /etc/containerd/config.toml {SNAP}/containerd.toml
    mv /usr/bin/kubeadm /usr/bin/kubelet /usr/bin/kubectl {SNAP}/bin
    ln -s /usr/bin/etcd /usr/bin/containerd /{LAYERS}/*/fs/bin/kube-* {SNAP}/bin
    for command in {" ".join(_COMMANDS)}; do ln -s ../k8s.py {SNAP}/commands/$command; done
    rm -r /etc/containerd /run/containerd /etc/kubernetes /var/lib/kubelet/* 2> /dev/null || true
    systemctl daemon-reload
    systemctl enable --now snap.k8s.k8sd
    until [ -S /var/snap/k8s/common/var/lib/k8sd/state/control.socket ]; do sleep 0.1; done
"""


def blank_hosts(lab, *numbers):
    """With the snap and nothing else: no kubeadm or kubectl in the PATH, and no runtime that runs."""
    hosts = lab.up(*numbers)
    [kubelet] = (it for it in yaml.safe_load_all(KUBEADM_CONFIG.read_text()) if it["kind"] == "KubeletConfiguration")
    files = {
        **{f"{SNAP}/{file.name}": file.read_text() for file in Path(__file__).with_name("on_host").glob("*.py")},
        f"{SNAP}/kubelet.json": json.dumps(kubelet),
        "/etc/systemd/system/containerd.service": _NO_CONTAINERD,
        observe.SETTINGS: f"PAIR=server PATH=$PATH:{SNAP}/bin\n",
    }
    for name in _SERVICES:
        script = "k8sd.py" if name == "k8sd" else f"service.py {name}"
        files[f"/etc/systemd/system/snap.k8s.{name}.service"] = _UNIT.format(command=f"{PYTHON} {SNAP}/{script}")
    for host in hosts:
        for path, text in files.items():
            host.write(path, text)
        host.write("/snap/bin/k8s", _K8S, 0o755)
        host.write("/usr/bin/snap", "#!/bin/sh\ncat /run/snap-changes\n", 0o755)
        host.sh(_INSTALL)
    return hosts


def k8s(host, *arguments, **options):
    return host.run("/snap/bin/k8s", *arguments, **options)


def cluster(lab, *numbers):
    """Control planes that the bare command has set up."""
    first, *others = hosts = blank_hosts(lab, *numbers)
    k8s(first, "bootstrap")
    for host in others:
        join(first, host)
    observe.until("the cluster to settle", lambda: has_settled(*hosts))
    return hosts


def join(helper, host, *, check=True):
    return k8s(host, "join-cluster", k8s(helper, "get-join-token", host.name).stdout.strip(), check=check)


def has_settled(*hosts):
    is_labelled = len(observe.objects(hosts[0], "nodes", "--selector=node-role.kubernetes.io/control-plane"))
    return is_labelled == len(observe.heartbeats(hosts[0])) == len(hosts) and observe.has_settled(hosts[0])


def members(host):
    return sorted(it["name"] for it in json.loads(k8s(host, "status", "--output-format=json").stdout)["members"])


def cluster_state(host):
    return {**observe.cluster_state(host), "snap members": members(host)}


def damage(host, program):
    host.run("touch", f"/tmp/broken-{program}")


def mend(host, program):
    host.run("rm", f"/tmp/broken-{program}")


def on_failure(host, **quirk):
    """`revert_after` some seconds in the background, or `crash` and forget what there was to revert."""
    host.write("/tmp/on-failure.json", json.dumps(quirk))
