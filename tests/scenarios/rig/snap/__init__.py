"""A stand-in for the k8s snap, which cannot be installed on the lab.

Its commands, output, paths and order of work are those of k8sd's source for the release that it is to play. etcd,
containerd and Kubernetes are real. microcluster is a JSON file that each k8sd copies to the others, so it has no
quorum to lose. With the release REAL, k8sd and microcluster are real too, and only snapd is played.
"""

import json
import os
import shutil
from pathlib import Path

import pytest
import yaml

from tests.lab import KUBEADM_CONFIG
from tests.lab.build import LAYERS, PYTHON
from tests.scenarios.rig import observe
from tests.support.programs import KUBERNETES_VERSION

SNAP = "/snap/k8s/current"
NEWEST, REAL = "1.36", "real"
_ON_HOST = Path(__file__).with_name("on_host")
_SERVICES = (
    *("etcd", "containerd", "kubelet", "kube-proxy", "k8s-apiserver-proxy"),
    *("kube-apiserver", "kube-controller-manager", "kube-scheduler"),
)
_COMMANDS = ("bootstrap", "get-join-token", "join-cluster", "remove-node", "status", "local-node-status")
_UNIT = """\
[Unit]
StartLimitIntervalSec=0
[Service]
Environment={environment}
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
_ENVIRONMENT = f"SNAP={SNAP} SNAP_COMMON=/var/snap/k8s/common SNAP_INSTANCE_NAME=k8s LD_LIBRARY_PATH={SNAP}/lib"
_REAL_K8S = f'#!/bin/sh\n{_ENVIRONMENT} exec {SNAP}/bin/k8s "$@"\n'
# That controller would restart the services whose flags service.py has changed.
_REAL_K8SD = f"{SNAP}/bin/k8sd --disable-service-args-controller"
_INSTALL = f"""
    systemctl disable --now kubelet
    systemctl stop containerd
    mkdir -p {SNAP}/bin {SNAP}/commands /var/snap/k8s/common
    mv /etc/containerd/config.toml {SNAP}/containerd.toml
    mv /usr/bin/kubeadm /usr/bin/kubelet /usr/bin/kubectl {SNAP}/bin
    ln -s /usr/bin/etcd /usr/bin/containerd /{LAYERS}/*/fs/bin/kube-* {SNAP}/bin
    ln -sf /bin/true {SNAP}/bin/kube-proxy
    ln -s /bin/true {SNAP}/bin/cni
    ln -s /bin/true /usr/bin/snapctl
    for name in k8sd k8s-apiserver-proxy; do ln -s k8s {SNAP}/bin/$name; done
    for command in {" ".join(_COMMANDS)}; do ln -s ../k8s.py {SNAP}/commands/$command; done
    rm -r /etc/containerd /run/containerd /etc/kubernetes /var/lib/kubelet/* 2> /dev/null || true
    systemctl daemon-reload
    systemctl enable --now snap.k8s.k8sd
    until [ -S /var/snap/k8s/common/var/lib/k8sd/state/control.socket ]; do sleep 0.1; done
"""


def blank_hosts(lab, *numbers, release=NEWEST):
    """With the snap and nothing else: no kubeadm or kubectl in the PATH, and no runtime that runs."""
    real = _real_k8sd() if release == REAL else None
    hosts = lab.up(*numbers)
    version = KUBERNETES_VERSION if real else f"{release}.0"  # The real one compares it with the Nodes'.
    [kubelet] = (it for it in yaml.safe_load_all(KUBEADM_CONFIG.read_text()) if it["kind"] == "KubeletConfiguration")
    files = {
        **{f"{SNAP}/{file.name}": file.read_text() for file in _ON_HOST.glob("*.py")},
        f"{SNAP}/bom.json": json.dumps({"components": {"kubernetes": {"version": f"v{version}"}}}),
        "/var/snap/k8s/common/args/k8sd": "",
        f"{SNAP}/kubelet.json": json.dumps(kubelet),
        "/etc/systemd/system/containerd.service": _NO_CONTAINERD,
        observe.SETTINGS: f"PAIR=server PATH=$PATH:{SNAP}/bin\n",
    }
    has_dqlite = not real and release < "1.36"
    commands = {name: f"{PYTHON} {SNAP}/service.py {name}" for name in (*_SERVICES, *["k8s-dqlite"] * has_dqlite)}
    for name, command in {**commands, "k8sd": _REAL_K8SD if real else f"{PYTHON} {SNAP}/k8sd.py"}.items():
        files[f"/etc/systemd/system/snap.k8s.{name}.service"] = _UNIT.format(command=command, environment=_ENVIRONMENT)
    for host in hosts:
        for path, text in files.items():
            host.write(path, text)
        if real:
            shutil.copytree(real, host.outside(SNAP), dirs_exist_ok=True)
        host.write("/snap/bin/k8s", _REAL_K8S if real else _K8S, 0o755)
        host.write("/usr/bin/snap", (_ON_HOST / "snap.sh").read_text(), 0o755)
        host.sh(_INSTALL)
    return hosts


def _real_k8sd():
    """It has bin/k8s, and in lib/ the libraries that it needs."""
    given = os.environ.get("CLEANJOIN_PROGRAMS")
    if not (given and Path(given, "k8sd").exists()):
        pytest.skip("No package has k8sd. Put it into $CLEANJOIN_PROGRAMS/k8sd.")
    return Path(given, "k8sd")


def k8s(host, *arguments, **options):
    return host.run("/snap/bin/k8s", *arguments, **options)


def cluster(lab, *numbers, release=NEWEST):
    """Control planes that the bare command has set up."""
    first, *others = hosts = blank_hosts(lab, *numbers, release=release)
    # With a file it leaves out the features, which need images.
    k8s(first, "bootstrap", "--file=/dev/stdin", input=json.dumps({"disable-system-tuning": True}))
    if release == REAL:
        _start_controllers(first)
    for host in others:
        join(first, host)
    observe.until("the cluster to settle", lambda: has_settled(*hosts))
    return hosts


def _start_controllers(host):
    """Those of k8sd need rights that the lab's API server does not give to Nodes."""
    rights = ("--verb=get,list,watch", "--resource=endpointslices,configmaps")
    observe.kubectl(host, "create", "clusterrole", "snap", *rights)
    observe.kubectl(host, "create", "clusterrolebinding", "snap", "--clusterrole=snap", "--group=system:nodes")
    observe.until("k8sd's controllers", lambda: "coordinator" in observe.kubectl(host, "get", "leases", "-A").stdout)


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
