"""Other releases of Kubernetes for the lab's hosts: images, programs for install tasks, and a repository for apt."""

import shutil

import yaml

from tests.lab import images
from tests.scenarios.rig import bare
from tests.scenarios.rig.repositories import FUNCTIONS
from tests.support import manual
from tests.support.programs import KUBERNETES_VERSION, cached, digest, kubernetes_programs

PROGRAMS = ("kubeadm", "kubectl", "kubelet")
EARLIER = "1.33.4"
INSTALL_TASKS = manual.example("# install.yml")
LAST_WORDS = "Error: this release cannot run here"

_IMAGES = ("ctr", "--namespace", "k8s.io", "images")
_CRASHING = "lab.test/crashing:1"
_PACK = """
    version=$1; mkdir -p /srv/repo; cd /srv/repo; rm -f *
    for name in kubeadm kubectl kubelet; do
        install -D /opt/releases/$version/$name tree/usr/bin/$name
        install -D /dev/stdin tree/usr/share/$name/release <<< $version
        install -D -m644 /dev/stdin tree/etc/default/$name <<< "# of $version"
        install -D -m644 /dev/stdin tree/DEBIAN/conffiles <<< /etc/default/$name
        pack $name $version
    done
    index
"""


def documents(lab):
    """Those of the lab's clusters, and what an upgrade needs where there is no registry."""
    never = {"imagePullPolicy": "Never", "ignorePreflightErrors": ["SystemVerification"]}
    upgrade = {"apiVersion": "kubeadm.k8s.io/v1beta4", "kind": "UpgradeConfiguration", "apply": never}
    return {**bare.documents(lab.kubernetes), "UpgradeConfiguration": upgrade}


def offer(lab, version, control_planes, workers=()):
    """As a registry and a download site would."""
    for host in (*control_planes, *workers):
        host.run("mkdir", "-p", f"/opt/releases/{version}")
        for name in PROGRAMS:
            shutil.copy(kubernetes_programs(version) / name, host.outside(f"/opt/releases/{version}"))
    for host in control_planes if version != lab.kubernetes else ():
        for archive in _control_plane(lab, version):
            host.import_image(archive)


def add_addons(lab, documents, first, *others):
    """kube-proxy and CoreDNS as objects that kubeadm upgrades. Their programs do not run."""
    for host in (first, *others):
        for version in (lab.kubernetes, KUBERNETES_VERSION):
            tag(host, images.tags()["pause"], f"registry.k8s.io/kube-proxy:v{version}")
    documents["ClusterConfiguration"].update(proxy={}, dns={})
    first.write("/tmp/addons.yaml", yaml.safe_dump_all(it for kind, it in documents.items() if "Upgrade" not in kind))
    for phase in (("upload-config", "kubeadm"), ("addon", "all")):
        first.run("kubeadm", "init", "phase", *phase, "--config=/tmp/addons.yaml")


def in_a_repository(host, installed, offered):
    """apt has installed the one and holds it, and its only repository has only the other."""
    host.sh(f"{FUNCTIONS} set -- {installed}; {_PACK} dpkg --install *.deb; apt-mark hold kubeadm kubelet")
    host.sh(f"{FUNCTIONS} set -- {offered}; {_PACK} rm -f /etc/apt/sources.list.d/*")
    host.write("/etc/apt/sources.list", "deb [trusted=yes] file:/srv/repo ./\n")


def let_crash(lab, host, image):
    """Each container of this image starts, and ends with LAST_WORDS."""

    def make(folder):
        (folder / "tree/bin").mkdir(parents=True)
        shutil.copy(lab.build() / "root/usr/bin/busybox", folder / "tree/bin")
        for name in ("etcd", "kube-apiserver"):
            (folder / "tree/bin" / name).write_text(f"#!/bin/busybox sh\necho '{LAST_WORDS}'; exit 1\n")
            (folder / "tree/bin" / name).chmod(0o755)
        images._archive("crashing", _CRASHING, folder / "tree")

    host.import_image(cached(f"lab-crashing-{digest(LAST_WORDS)}", make) / "tree.tar")
    tag(host, _CRASHING, image)


def tag(host, source, image):
    host.run(*_IMAGES, "tag", "--force", source, image)


def versions_on(host):
    """Of the programs on its disk, of the kubelet that runs, and of the images in its manifests."""
    script = """
        kubeadm version -o short; kubectl version --client | head -1; kubelet --version
        /proc/$(systemctl show kubelet --property=MainPID --value)/exe --version
        grep -h 'image: .*/kube-' /etc/kubernetes/manifests/* 2>&- || true
    """
    return {line.rpartition("v")[2] for line in host.sh(script).stdout.splitlines()}


def _control_plane(lab, version):
    def make(folder):
        for name in images.CONTROL_PLANE:
            (folder / name / "bin").mkdir(parents=True)
            shutil.copy(kubernetes_programs(version) / name, folder / name / "bin")
            images._add_c_library(folder / name, lab.build() / "root")
            images._archive(name, images.tags(version)[name], folder / name)
            for made in (folder / name, folder / f"{name}.parts"):
                shutil.rmtree(made)

    return sorted(cached(f"lab-control-plane-{version}", make).glob("*.tar"))
