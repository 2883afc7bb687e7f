"""Make a blank host a control plane from a backup's files, under its own name and address.

The manifests are the backup's, and so have the patches and the edits by hand. kubeadm makes the host's certificates.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ... import _yaml
from ..._attempt.journal import Journal, Places
from ..._errors import Pending, Refusal
from ..._etcd.urls import PEER_PORT, url_for
from ..._host import disk, kubelet, layout, manifests, network, programs, runtime, services, written
from ..._host.layout import Layout
from ..._host.mounts import is_within
from ..._host.snapshot import Snapshot
from ..._preflight import versions
from ..._rules.attempt import Attempt, Restoring
from ..base import Fit
from . import config, external_etcd, named_files, phases

_SHARED = ("ca", "sa", "front-proxy-ca", "etcd/ca")
_KUBECONFIGS = ("admin", "super-admin", "controller-manager", "scheduler", "kubelet", "bootstrap-kubelet")
_OWN_CERTIFICATE = layout.KUBELET / "pki/kubelet-client-current.pem"
_PROVIDER_ID = re.compile(r"(?m)^providerID: .*\n")
_SERVER = re.compile(r"(?m)^( +server: ).*$")


class Unpacked:
    """A backup's files. A plain snapshot has none."""

    def __init__(self, places: Places) -> None:
        self._folder = places.unpacked

    def path(self, on_host: str | Path) -> Path:
        return disk.mirrored(str(on_host), self._folder / "files")

    def manifest(self, component: str) -> manifests.Manifest:
        return manifests.read(self.path(layout.manifest(component)))

    def named_by(self, flag: str) -> str:
        """The text of the file that this flag of the API server names."""
        path = self.manifest("kube-apiserver").flags.get(flag)
        return written.text_of(self.path(path)) if path else ""

    def files(self) -> list[str]:
        return [f"/{it.relative_to(self.path('/'))}" for it in sorted(self.path("/").rglob("*")) if it.is_file()]

    @property
    def has_data(self) -> bool:
        """That of an external etcd is left out."""
        return not self.files() or bool(self._description["snapshot"])

    @property
    def cluster_uid(self) -> str:
        return str(self._description["cluster_uid"])

    @property
    def configuration(self) -> str:
        return str(self._description["configuration"])

    @property
    def _description(self) -> Any:
        return json.loads((self._folder / "backup.json").read_text())

    @property
    def address(self) -> str:
        return self.manifest("kube-apiserver").flags["advertise-address"]

    @property
    def folders(self) -> Layout:
        certificates = os.path.dirname(self.manifest("kube-apiserver").flags["client-ca-file"])
        root = written.flag(written.text_of(self.path(layout.KUBELET_FLAGS)), "root-dir") or str(layout.KUBELET)
        usual = Layout(certificates, root, self.manifest("etcd").flags["data-dir"] if self.has_data else "")
        others = [it for it in self.files() if not any(is_within(it, folder) for folder in usual.folders())]
        return Layout(certificates, root, usual.etcd_data, others)

    @property
    def runtime_socket(self) -> str:
        files = (self.path(layout.KUBELET / "instance-config.yaml"), self.path(layout.KUBELET_CONFIG))
        given = [written.setting(written.text_of(file), "containerRuntimeEndpoint") for file in files]
        flag = written.flag(written.text_of(self.path(layout.KUBELET_FLAGS)), "container-runtime-endpoint")
        return runtime.find_socket(next(filter(None, (flag, *given)), ""))


def fit(backup: Unpacked, attempt: Attempt, plan: Restoring, address: str) -> Fit:
    if not backup.files():
        raise Refusal(
            "It is blank, and a plain snapshot has none of the cluster's keys. That takes an archive of backup."
        )
    address = address or network.address_towards([backup.address])
    if problems := [*_against(backup, plan, address)]:
        raise Refusal("\n".join(problems))
    if not backup.has_data:
        external_etcd.require_the_cluster(backup.cluster_uid, backup.manifest("kube-apiserver").flags, backup.path)
    port = urlsplit(backup.manifest("etcd").flags.get("initial-advertise-peer-urls", "").split(",")[0]).port
    flags, settings = (written.text_of(backup.path(it)) for it in (layout.KUBELET_FLAGS, layout.KUBELET_CONFIG))
    has_provider_id = bool(written.flag(flags, "provider-id") or _PROVIDER_ID.search(settings))
    return Fit(
        attempt.node_name,
        url_for(address, port or PEER_PORT),
        backup.named_by(named_files.ENCRYPTION),
        warnings=["The backup's provider ID is another machine's, so the kubelet gets none."] * has_provider_id,
    )


def _against(backup: Unpacked, plan: Restoring, address: str) -> Iterator[str]:
    folders, cluster = backup.folders, _yaml.load(backup.configuration)
    if address not in network.addresses():
        yield f"cleanjoin_address is {address}, which the host does not have."
    if not backup.has_data and backup.path(layout.manifest("etcd")).exists():
        yield "The backup's host has run a member of the external etcd as a static Pod, which a blank host cannot get."
    if traces := folders.traces():
        yield f"It is not blank: it has {', '.join(traces)}."
    signing = layout.keys_among(_SHARED, with_etcd=backup.has_data)
    if not all(backup.path(f"{folders.certificates}/{name}.key").exists() for name in signing):
        yield "The backup's CA is external, so a blank host can get no certificates from it."
    if any(
        re.search(r"runAsUser\W+[1-9]", written.text_of(backup.path(layout.manifest(it)))) for it in layout.COMPONENTS
    ):
        yield "The backup's control plane does not run as root, and a blank host's new keys would be root's alone."
    if not cluster.get("controlPlaneEndpoint") and (address != backup.address or len(plan.attempts) > 1):
        yield f"The cluster has no controlPlaneEndpoint, so its one control plane must be at {backup.address}."
    if not os.path.exists(backup.runtime_socket):
        yield f"The backup's kubelet uses the container runtime at {backup.runtime_socket}, which the host lacks."
    yield from versions.against_kubeadm(phases.version(), cluster["kubernetesVersion"], control_plane=True)
    yield from versions.against_kubelet(
        programs.run(["kubelet", "--version"]).split()[-1], cluster["kubernetesVersion"]
    )


def snapshot(backup: Unpacked, places: Places) -> tuple[Layout, Snapshot]:
    folders = backup.folders
    if traces := folders.traces():
        raise Refusal(f"The host is not blank: it has {', '.join(traces)}.")
    return folders, Snapshot.take(folders.folders(), folders.kubelet_root, backup.runtime_socket, places.copies)


def prepare(backup: Unpacked, journal: Journal) -> None:
    """All but the manifests. The kubelet can then run static Pods, but cannot register in the earlier cluster."""
    folders, places = journal.layout, journal.places
    renewed = (it for it in layout.PKI_FILES if backup.has_data or "etcd" not in it)
    own = {f"{folders.certificates}/{name}" for name in renewed if name.rpartition(".")[0] not in _SHARED}
    own |= {str(layout.CONFIG / f"{name}.conf") for name in _KUBECONFIGS}
    for left_over in (it for it in (*own, str(_OWN_CERTIFICATE)) if os.path.lexists(it)):  # kubeadm would keep them.
        disk.move_aside(os.path.join(os.path.realpath(os.path.dirname(left_over)), Path(left_over).name), places.aside)
    # Outside Kubernetes' folders the host's own file wins, such as its /etc/hosts.
    needed = [*map(backup.manifest("kube-apiserver").flags.get, (named_files.ENCRYPTION, *external_etcd.FILES))]
    own |= {path for path in folders.others if os.path.exists(path) and path not in needed}
    if not backup.has_data:  # A member of the external etcd may have its own keys there.
        own |= {
            path for path in backup.files() if is_within(path, f"{folders.certificates}/etcd") and path not in needed
        }
    for path in backup.files():
        if path not in own and not is_within(path, str(layout.MANIFESTS)):
            put(backup.path(path), path, places)
    layout.MANIFESTS.mkdir(mode=0o700, exist_ok=True)
    disk.write_atomically(layout.KUBELET_CONFIG, _PROVIDER_ID.sub("", layout.KUBELET_CONFIG.read_text()), 0o644)
    disk.write_atomically(layout.KUBELET_FLAGS, _kubelet_flags(backup, journal), 0o644)

    port = int(backup.manifest("kube-apiserver").flags.get("secure-port", layout.API_PORT))
    init = {
        "apiVersion": written.setting(backup.configuration, "apiVersion"),
        "kind": config.INIT,
        "localAPIEndpoint": {"advertiseAddress": _address(journal), "bindPort": port},
        "nodeRegistration": {"name": journal.attempt.node_name, "criSocket": f"unix://{backup.runtime_socket}"},
    }
    disk.write_atomically(places.unpacked / "init.yaml", f"{config.to_text([init])}---\n{backup.configuration}")
    for phase in ("certs", "kubeconfig"):
        _run_phase(journal, phase, "all")
    disk.write_atomically(places.unpacked / "kubelet.conf", layout.KUBELET_CONF.read_text())
    disk.write_atomically(layout.KUBELET_CONF, _SERVER.sub(r"\1https://127.0.0.1:1", layout.KUBELET_CONF.read_text()))
    for made in filter(Path.is_file, (*layout.CONFIG.glob("*.conf"), *Path(folders.certificates).rglob("*"))):
        disk.flush(made)  # kubeadm does not, and a committed host must survive a power cut.
    services.systemctl("enable", kubelet.UNIT)


def install(backup: Unpacked, journal: Journal, initial_cluster: str) -> None:
    if "127.0.0.1:1\n" in written.text_of(layout.KUBELET_CONF):
        disk.write_atomically(layout.KUBELET_CONF, (journal.places.unpacked / "kubelet.conf").read_text())
    for source in sorted(backup.path(layout.MANIFESTS).iterdir()):
        name, target = manifests.read(source).name, layout.MANIFESTS / source.name
        if target.exists() or (name in layout.COMPONENTS and target != layout.manifest(name)):
            continue
        text = source.read_text()
        if name in layout.COMPONENTS:
            stays = "" if backup.has_data else manifests.read(source).own_flags.get("etcd-servers", "")
            parts = text.split(stays) if stays else [text]
            text = stays.join(moved(part, backup.address, _address(journal)) for part in parts)
        if name == "etcd":
            text = re.sub(r"(--name=)[^\s\"']+", rf"\g<1>{journal.attempt.node_name}", text)
            text = re.sub(r"(--initial-cluster=)[^\s\"']+", rf"\g<1>{initial_cluster}", text)
        disk.write_atomically(target, text)


def finish(journal: Journal) -> None:
    """The certificate in kubelet.conf would end in a year. The kubelet asks for one that it renews by itself."""
    rotates = written.setting(written.text_of(layout.KUBELET_CONFIG), "rotateCertificates") == "true"
    if rotates and "client-certificate-data" in layout.KUBELET_CONF.read_text():
        if not _OWN_CERTIFICATE.exists():
            raise Pending("the kubelet has no certificate of its own yet")
        own = re.sub(
            r"(client-(?:certificate|key))-data: .*", rf"\1: {_OWN_CERTIFICATE}", layout.KUBELET_CONF.read_text()
        )
        disk.write_atomically(layout.KUBELET_CONF, own)


def put(source: Path, path: str, places: Places) -> None:
    """What is there is moved aside."""
    target = Path(os.path.realpath(path))
    if target.exists():
        if target.read_bytes() == source.read_bytes():
            return
        disk.move_aside(str(target), places.aside)
    target.parent.mkdir(parents=True, exist_ok=True)
    disk.copy_file(str(source), str(target))
    disk.flush(target.parent)


def moved(text: str, old: str, new: str) -> str:
    """Wherever the address stands whole."""
    rest = r"[\w:]" if ":" in old else r"[\w.]"
    return re.sub(rf"(?<!{rest}){re.escape(old)}(?!{rest})", new, text)


def _kubelet_flags(backup: Unpacked, journal: Journal) -> str:
    text, address = written.text_of(backup.path(layout.KUBELET_FLAGS)), _address(journal)
    theirs = (text.partition("=")[2].strip().strip('"')).split()
    flags = [it for it in theirs if not it.startswith(("--hostname-override=", "--node-ip=", "--provider-id="))]
    if journal.attempt.node_name != journal.attempt.hostname.lower():
        flags.append(f"--hostname-override={journal.attempt.node_name}")
    node_ip = written.flag(text, "node-ip")
    if node_ip and set(node_ip.split(",")) <= set(network.addresses()):
        flags.append(f"--node-ip={node_ip}")
    elif node_ip or not network.is_default(address):
        flags.append(f"--node-ip={address}")
    return f'KUBELET_KUBEADM_ARGS="{" ".join(flags)}"\n'


def _address(journal: Journal) -> str:
    return urlsplit(journal.peer_url).hostname or ""


def _run_phase(journal: Journal, *phase: str) -> None:
    argv = ["kubeadm", "init", "phase", *phase, f"--config={journal.places.unpacked / 'init.yaml'}"]
    programs.run(argv, journal.attempt.step_timeout, owner=journal.attempt.id, log=journal.places.logs / "kubeadm.log")
