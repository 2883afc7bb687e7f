"""Repositories for apt that the real machine serves to the lab, in place of Debian's and of Kubernetes' own."""

import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.lab import addresses, debian
from tests.scenarios.rig import observe
from tests.support.debian_programs import download
from tests.support.programs import KUBERNETES_VERSION, NotGiven, cached, digest, kubernetes_programs

_ADDRESS, _PORT = addresses.address(addresses.MACHINE), "8080"
DEBIAN, KUBERNETES = (f"http://{_ADDRESS}:{_PORT}/{name}/" for name in ("debian", "kubernetes"))
# What the hosts lack for Ansible's apt module, and for HTTPS.
_OF_DEBIAN = ("python3-apt", "python-apt-common", "distro-info-data", "ca-certificates", "openssl")
# For bash. `pack NAME VERSION FIELD...` makes a package of ./tree, and `index` lists those of the current folder.
FUNCTIONS = """
    pack() {
        printf '%s\\n' "Package: $1" "Version: $2-1.1" {Maintainer,Description}": lab" "Architecture: all" "${@:3}" |
            install -D -m644 /dev/stdin tree/DEBIAN/control
        dpkg-deb --build -Znone tree $1_$2.deb
        rm -r tree
    }
    described() { printf ' %s %s %s\\n' $(sha256sum < $1 | cut -c-64) $(stat -c %s $1) $1; }
    index() {
        for package in *.deb; do
            read -r sum size _ < <(described $package)
            dpkg-deb --field $package
            printf 'Filename: ./%s\\nSize: %s\\nSHA256: %s\\n\\n' $package $size $sum
        done > Packages
    }
"""
_PACK = """
    version=$1 programs=$2 plugins=$3; cd kubernetes
    install -D -t tree/opt/cni/bin "$plugins"/{bridge,host-local,loopback,portmap}
    pack kubernetes-cni 1.0.0
    for name in kubeadm kubectl kubelet; do
        pack $name ${version}0  # A later patch release, which has no program.
        install -D -t tree/usr/bin "$programs/$name"
        if [ $name = kubelet ]; then
            install -D -m644 /dev/null tree/etc/kubernetes/manifests/.kubelet-keep
            pack $name $version "Depends: kubernetes-cni"
        else
            pack $name $version
        fi
    done
"""
_INDEX_AND_SIGN = """
    cd debian; index
    cd ../kubernetes; index
    export GNUPGHOME=$1
    trap 'gpgconf --kill gpg-agent' EXIT
    gpg --batch --passphrase '' --quick-generate-key lab ed25519 sign never
    gpg --armor --export > Release.key
    { echo "Date: $(date -Ru)"; echo SHA256:; described Packages; } | gpg --clearsign > InRelease
"""


def build():
    """Kubernetes' is flat and signed, and its packages have the real programs where the real packages have them."""

    def make(folder):
        def run(script, *arguments):
            subprocess.run(["bash", "-ec", f"umask 022; {FUNCTIONS} {script}", "-", *arguments], cwd=folder, check=True)

        for name in ("debian", "kubernetes"):
            (folder / name).mkdir()
        with tempfile.TemporaryDirectory() as scratch:
            for package in download(debian.SUITE, Path(scratch), *_OF_DEBIAN):
                shutil.copy(package, folder / "debian")
        run(_PACK, KUBERNETES_VERSION, kubernetes_programs(), debian.base_system() / "usr/lib/cni")
        with tempfile.TemporaryDirectory() as keys:
            run(_INDEX_AND_SIGN, keys)

    if not shutil.which("gpg-agent"):
        raise NotGiven("The made-up repository is signed. Install Debian's package gnupg.")
    return cached(f"lab-repositories-{digest(KUBERNETES_VERSION, _OF_DEBIAN, FUNCTIONS, _PACK, _INDEX_AND_SIGN)}", make)


@contextmanager
def serving(lab, folder):
    argv = lab.ctl_argv([sys.executable, "-m", "http.server", "--bind", _ADDRESS, "--directory", folder, _PORT])
    with subprocess.Popen(argv, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            ask = ("curl", "--fail", "--max-time", "2", f"{KUBERNETES}Release.key")
            observe.until("the repositories", lambda: not lab.hosts()[0].run(*ask, check=False).returncode)
            yield
        finally:
            server.terminate()
