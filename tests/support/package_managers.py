"""A throw-away Debian system with a network of its own, in which apt or dnf has made-up packages."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.lab import debian
from tests.lab.commands import run
from tests.support.programs import CHECKOUT, cached, digest

_MOUNT = """
    mount -t tmpfs none "$2"; cd "$2"; mkdir changes work root
    mount -t overlay -o "lowerdir=$1,upperdir=changes,workdir=work" none root
    mount -t proc none root/proc; ip link set lo up
    mkdir root/opt/plugins; mount --bind -o ro "$3" root/opt/plugins
    echo mounted; exec cat
"""
_PYTHON = """
from pathlib import Path
from plugins.module_utils._host.packages import has_installed, manager_of
it, kept = manager_of("kubeadm"), Path("/var/kept")
"""
_DEB = """
    cd $(mktemp -d); chmod 755 .; mkdir -p DEBIAN usr/bin etc
    echo $2 > usr/bin/$1; chmod +x usr/bin/$1; echo "as in $2" > etc/$1; echo /etc/$1 > DEBIAN/conffiles
    printf 'Package: %s\\nVersion: %s-1.1\\nArchitecture: all\\nMaintainer: -\\nDescription: -\\n' $1 $2 >DEBIAN/control
    dpkg-deb --build . /srv/$1-$2.deb
"""
_DEB_INDEX = """
    for it in *.deb; do
        dpkg-deb --field $it; echo Filename: $it; stat -c 'Size: %s' $it
        echo SHA256: $(sha256sum < $it | tr -d -); echo
    done > Packages
"""
_RPM = """
cat > /tmp/spec <<END
Name: $1
Version: $2
Release: 150500.1.1
Summary: -
License: -
AutoReqProv: no
%description
%install
mkdir -p %{buildroot}/usr/bin %{buildroot}/etc; cd %{buildroot}
echo $2 > usr/bin/$1; echo "as in $2" > etc/$1
%files
%attr(755,root,root) /usr/bin/$1
%config /etc/$1
END
rpmbuild -bb -D '_rpmdir /srv' -D '_rpmfilename %%{name}-%%{version}.rpm' -D '__os_install_post %nil' /tmp/spec
"""
_APT_SET_UP = "echo 'deb [trusted=yes] copy:/srv ./' > /etc/apt/sources.list; rm -rf /var/lib/apt/lists/*"
# The repository is as in Kubernetes' guide, and the rest as on Red Hat's systems.
_DNF_SET_UP = """
    mkdir -p /etc/yum.repos.d /etc/rpm /etc/dnf/vars; echo 9 > /etc/dnf/vars/releasever
    printf '%s\\n' '%_dbpath /var/lib/rpm' '%_pkgverify_level digest' > /etc/rpm/macros
    printf '%s\\n' [main] best=True skip_if_unavailable=False > /etc/dnf/dnf.conf
    printf '%s\\n' [kubernetes] name=Kubernetes baseurl=file:///srv gpgcheck=0 \\
        'exclude=kubelet kubeadm kubectl cri-tools kubernetes-cni' > /etc/yum.repos.d/kubernetes.repo
    rm -f /usr/lib/python3/dist-packages/dnf-plugins/local.py  # It would keep a copy of each package.
    command -v dnf || ln -s dnf5 /usr/bin/dnf
"""


@dataclass(frozen=True)
class Host:
    is_apt: bool
    entry: tuple[str, ...]

    def sh(self, script: str, *arguments: str) -> str:
        return run(*self.entry, "sh", "-ec", script, "sh", *arguments).strip()

    def python(self, code: str) -> str:
        """In the code, `it` is the package manager, and `kept` a folder for it."""
        return self.sh('cd /opt; python3 -Bc "$1"', _PYTHON + code)

    def publish(self, version: str, *names: str) -> None:
        """Each program is a file that holds its version, and has its settings in /etc/NAME."""
        for name in names:
            self.sh(_DEB if self.is_apt else _RPM, name, version)
        self._index()

    def withdraw(self, version: str) -> None:
        self.sh(f"rm /srv/*-{version}.*")
        self._index()

    @contextmanager
    def serving(self) -> Iterator[None]:
        """The repository moves to the host's own loopback, since dnf downloads nothing from a folder."""
        self.sh("sed -Ei 's,(copy:|file://)/srv,http://127.0.0.1:8000,' $(grep -rl /srv /etc/apt /etc/yum*)")
        serve = ("python3", "-um", "http.server", "--bind=127.0.0.1", "--directory=/srv", "8000")
        with subprocess.Popen([*self.entry, *serve], stdout=subprocess.PIPE) as server:
            try:
                assert server.stdout
                assert server.stdout.readline().startswith(b"Serving")
                yield
            finally:
                server.terminate()

    def state(self, name: str) -> tuple[str, str]:
        """The version in the database, and that of the program."""
        query = "dpkg-query -Wf '${Version}' $1 | cut -d- -f1" if self.is_apt else "rpm -q --qf %{version} $1"
        return self.sh(query, name), self.sh("cat /usr/bin/$1", name)

    def _index(self) -> None:
        self.sh(f"cd /srv; {_DEB_INDEX if self.is_apt else 'createrepo_c .'}")


@contextmanager
def throw_away(system: Path, folder: Path, is_apt: bool) -> Iterator[Host]:
    """Its changes are in memory, and end with the process that holds its namespaces."""
    holding = ("unshare", "--mount", "--net", "sh", "-ec", _MOUNT, "sh", system, folder, CHECKOUT / "plugins")
    with subprocess.Popen(holding, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
        assert holder.stdout
        assert holder.stdout.readline() == "mounted\n"
        entry = ("nsenter", f"--target={holder.pid}", "--mount", "--net", "chroot", str(folder / "root"))
        host = Host(is_apt, (*entry, "env", "-i", "HOME=/root", "PATH=/usr/local/bin:/usr/sbin:/usr/bin"))
        host.sh(_APT_SET_UP if is_apt else _DNF_SET_UP)
        yield host


def system(suite: str, *dnf: str) -> Path:
    packages = (*dnf, "createrepo-c", "python3", "rpm")

    def bootstrap(root: Path) -> None:
        print(f"Installing Debian {suite} with {dnf[0]} into {root}", file=sys.stderr)
        debian.install_tools()
        options = ("--variant=minbase", f"--include={','.join(packages)}")
        run(*debian.CONTAINED, "--mount-proc", "debootstrap", *options, suite, root)
        for download in root.glob("var/cache/apt/archives/*.deb"):
            download.unlink()

    return cached(f"package-managers-{suite}-{digest(*packages)}", bootstrap)
