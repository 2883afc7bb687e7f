"""Start one of the snap's services, from its file of arguments and with what the lab needs instead."""

import contextlib
import os
import select
import shlex
import signal
import socket
import socketserver
import subprocess
import sys

from link import COMMON, SNAP

ROLE = "node-role.kubernetes.io/control-plane="


def relay(client, *_):
    """A worker's way to the API server."""
    with contextlib.suppress(OSError), socket.create_connection((flags["--endpoint"], 6443)) as server:
        while True:
            source = select.select([client, server], [], [])[0][0]
            data = source.recv(65536)
            if not data:
                return
            (server if source is client else client).sendall(data)


def label_later():
    """Only the snap's own build of the kubelet may register with a role."""
    node = flags.get("--hostname-override", socket.gethostname())
    kubectl = f"{SNAP}/bin/kubectl --kubeconfig=/etc/kubernetes/admin.conf --cache-dir=/tmp/kube"
    subprocess.Popen(["timeout", "60", "sh", "-c", f"until {kubectl} label node {node} {ROLE}; do sleep 1; done"])


name = sys.argv[1]
flags = dict(word.split("=", 1) for word in shlex.split((COMMON / "args" / name).read_text()))
if os.path.exists(f"/tmp/broken-{name}"):
    sys.exit(f"{name} is broken")
if name == "kube-proxy":  # The lab has none.
    signal.pause()
if name == "k8s-apiserver-proxy" and "--endpoint" in flags:
    socketserver.ThreadingTCPServer.allow_reuse_address = True
    socketserver.ThreadingTCPServer(("127.0.0.1", 6443), relay).serve_forever()
if name == "containerd":
    flags.update({"--config": SNAP / "containerd.toml", "--root": "/var/lib/containerd"})  # which has the images
if name == "kubelet":
    flags.update({"--config": SNAP / "kubelet.json", "--cgroup-driver": "cgroupfs"})
    if ROLE in flags.pop("--node-labels"):
        label_later()
os.execv(SNAP / "bin" / name, [name, *(f"{flag}={value}" for flag, value in flags.items())])
