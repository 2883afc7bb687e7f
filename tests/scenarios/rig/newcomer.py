"""What a reader of the guide begins with: hosts without Kubernetes, images to run, and a shell."""

import os
import re
import subprocess

from tests.scenarios.rig import repositories
from tests.scenarios.rig.controller import ansible_programs
from tests.scenarios.rig.real_node import addons, images
from tests.support.programs import NotGiven, cached, digest, given_programs, kubernetes_programs

WEB_IMAGE = "lab.test/web:1"
KERNEL_CALLS = "/run/kernel-calls"
_STRIP = f"""
    systemctl disable --now kubelet
    rm -r /usr/bin/kube{{adm,ctl,let}} /etc/kubernetes
    sysctl net.ipv4.ip_forward=0
    echo '/swap.img none swap sw 0 0' >> /etc/fstab
    echo 'deb [trusted=yes] {repositories.DEBIAN} ./' > /etc/apt/sources.list
    mkdir /lib/modules  # kube-proxy mounts it.
"""


def strip(host):
    """The kernel is the real machine's, so what would change it only notes its call in KERNEL_CALLS."""
    host.sh(_STRIP)
    for name in ("modprobe", "swapoff"):
        host.write(f"/usr/local/sbin/{name}", f'#!/bin/sh\necho {name} "$@" >> {KERNEL_CALLS}\n', 0o755)


def flannel_manifest():
    manifest = given_programs("flannel", "flanneld") / "kube-flannel.yml"
    if not manifest.exists():
        raise NotGiven(f"No package has flannel's manifest. Save that of its release as {manifest}.")
    return manifest


def archives(kube_vip_image):
    """Each program is where its own image has it, and flannel's images have the names in its manifest."""
    named = re.findall(r"image: (\S+/([\w-]+):\S+)", flannel_manifest().read_text())
    tags = {name: tag for tag, name in named}
    flannel = {
        "opt/bin/flanneld": given_programs("flannel", "flanneld") / "flanneld",
        "opt/bin/install-conf": _script('cp "$@"'),
    }
    plugin = given_programs("cni-plugin-flannel", "flannel-amd64") / "flannel-amd64"
    return [
        images.archive(kube_vip_image, {"kube-vip": given_programs("kube-vip", "kube-vip") / "kube-vip"}),
        images.archive(tags["flannel"], flannel, with_iptables=True),
        images.archive(tags["flannel-cni-plugin"], {"flannel": plugin}),
        images.archive(WEB_IMAGE, {"bin/web": _script("hostname > /tmp/index.html; exec httpd -f -h /tmp")}),
        *addons.archives(),
    ]


def _script(text):
    def make(folder):
        (folder / "script").write_text(f"#!/bin/sh\n{text}\n")
        (folder / "script").chmod(0o755)

    return cached(f"lab-script-{digest(text)}", make) / "script"


class Shell:
    """On the lab's network, with ansible-core and kubectl. Ansible has no setting but those in `folder`."""

    def __init__(self, lab, home, folder):
        self._lab, self._home, self._folder = lab, home, folder
        self._exports = []
        self._runs = 0

    def run(self, line, *, check=True):
        """Returns what it has printed, or None if it has failed. What a line exports holds for the later ones."""
        path = f"{ansible_programs()}:{kubernetes_programs()}:{os.environ['PATH']}"
        environment = {"PATH": path, "HOME": str(self._home), "LC_ALL": "C.UTF-8"}
        argv = self._lab.ctl_argv(["timeout", "900", "bash", "-ec", "\n".join([*self._exports, line])])
        self._runs += 1
        log = self._home / f"run-{self._runs}.log"
        with log.open("w") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            status = subprocess.run(argv, cwd=self._folder, env=environment, **streams).returncode
        if line.startswith("export "):
            self._exports.append(line)
        assert not (check and status), f"{line}\n{log.read_text()[-6000:]}"
        return None if status else log.read_text()
