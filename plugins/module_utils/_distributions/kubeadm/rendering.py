"""The files that kubeadm would write on this host. It writes them elsewhere, and nothing changes."""

from __future__ import annotations

import copy
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from ... import _yaml
from ..._errors import Failure, Refusal
from ..._host import layout, manifests, programs, written
from ..._rules import releases
from ..._rules.differences import Settings, settings_of
from ..._rules.update import API_SERVER, ETCD, KUBELET, Configuration
from . import config, phases
from .config import Document
from .distribution import Kubeadm

_PHASES = {
    ETCD: ("etcd", "local"),
    API_SERVER: ("control-plane", "apiserver"),
    "kube-controller-manager": ("control-plane", "controller-manager"),
    "kube-scheduler": ("control-plane", "scheduler"),
    KUBELET: ("kubelet-start",),
}
_SECTIONS = {
    ETCD: ("etcd", "local"),
    API_SERVER: ("apiServer",),
    "kube-controller-manager": ("controllerManager",),
    "kube-scheduler": ("scheduler",),
}
_ENDPOINT = "kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint"
_UNUSED_ADDRESS = "192.0.2.1"  # A worker advertises none, and kubeadm would look for a route.


def file_of(component: str) -> Path:
    return layout.KUBELET_CONFIG if component == KUBELET else layout.manifest(component)


def components() -> list[str]:
    """Those that this host runs. On a worker, a static Pod of such a name is someone else's."""
    has_control_plane = file_of(API_SERVER).exists()
    return [*(it for it in layout.COMPONENTS if has_control_plane and file_of(it).exists()), KUBELET]


def settings_in(component: str, text: str) -> Settings:
    try:
        return settings_of(component, _yaml.load(text.removeprefix("\ufeff")))
    except ValueError as error:
        raise Refusal(f"{file_of(component)} is broken: {error}.") from None


def tag_of(component: str) -> str:
    return releases.tag_of(manifests.of(component).image)


class Renderer:
    def __init__(self, configuration: Configuration) -> None:
        self._configuration = configuration
        self.own = configuration.init if _is_as_a_founder(configuration) else configuration.join
        self.patches: Document = configuration.upgrade_option("patches") or self.own.get("patches") or {}

    def wanted(self, component: str, *, version: str = "", etcd_tag: str | None = None) -> str:
        """By default at the versions that run, unless the configuration has a tag for etcd."""
        given = self._configuration
        if etcd_tag is None:
            etcd_tag = config.lookup(given.cluster, "etcd", "local", "imageTag") or tag_of(ETCD)
        return self._render(component, given.cluster, given.kubelet, version, etcd_tag, self.patches)

    def stored(self, component: str, *, patched: bool) -> str:
        given, patches = self._configuration, self.patches if patched else {}
        return self._render(component, given.stored_cluster, given.stored_kubelet, "", tag_of(ETCD), patches)

    def documents(self, cluster: Document, patches: Document) -> list[Document]:
        """With which kubeadm's phases of `init` act for this host."""
        address, _, port = (_advertised() or f"{_UNUSED_ADDRESS}:{layout.API_PORT}").rpartition(":")
        name = Kubeadm().flag(KUBELET, "hostname-override") or os.uname().nodename.lower()
        init = {
            "apiVersion": cluster["apiVersion"],
            "kind": config.INIT,
            "localAPIEndpoint": {"advertiseAddress": address.strip("[]"), "bindPort": int(port)},
            "nodeRegistration": {"name": name, "criSocket": f"unix://{Kubeadm().runtime_socket()}"},
            "patches": patches or None,
        }
        if self.own.get("timeouts") and not cluster["apiVersion"].endswith("/v1beta3"):
            init["timeouts"] = self.own["timeouts"]  # One of them goes into the startup probes.
        return [init, cluster]

    def _render(
        self, component: str, cluster: Document, kubelet: Document, version: str, etcd_tag: str, patches: Document
    ) -> str:
        cluster = copy.deepcopy(cluster)
        running = releases.of(tag_of(component)) if component in layout.API_COMPONENTS else ()
        if version or running:
            cluster["kubernetesVersion"] = f"v{version}" if version else tag_of(component)
        if component == ETCD:
            flags = manifests.of(ETCD).own_flags
            own = {name: it for name, it in flags.items() if name == "name" or name.startswith("initial-cluster")}
            config.set_etcd(cluster, own, etcd_tag)
        documents = [*self.documents(cluster, patches), *([kubelet] if kubelet and component == KUBELET else [])]
        with phases.private_folder() as folder:
            certificates, empty = config.certificates_folder(cluster), str(folder / "no-certificates")
            if component == KUBELET:  # kubeadm would take a worker's ca.crt for an external CA, and want the rest.
                cluster["certificatesDir"] = empty
            source, out = phases.write_config(folder / "source.yaml", documents), folder / "out"
            out.mkdir()
            environment = {**self.proxies(component), "KUBEADM_INIT_DRYRUN_DIR": str(out)}
            argv = [*phases.of_init(folder, cluster), *_PHASES[component], "--dry-run", source]
            told = programs.run(argv, environment=environment)
            found = [*out.rglob(file_of(component).name)]  # 1.31 makes further folders.
            if not found:
                raise Failure(f"kubeadm would write no {file_of(component)}.")
            if component == KUBELET and kubelet != self._configuration.stored_kubelet:
                _require_known_fields(told)
            return found[0].read_text().replace(empty, certificates)

    def proxies(self, component: str) -> Mapping[str, str]:
        """kubeadm copies those of its own environment into a manifest. They stay as they are."""
        ours = {name: "" for name in os.environ if name.lower().endswith("_proxy")}
        if component == KUBELET:
            return ours
        stored = config.lookup(self._configuration.stored_cluster, *_SECTIONS[component], "extraEnvs") or ()
        live = manifests.of(component).environment.items()
        return ours | {name: it for name, it in live if name.lower().endswith("_proxy") and name not in _names(stored)}


def _is_as_a_founder(given: Configuration) -> bool:
    """Only `kubeadm init` writes super-admin.conf, but people take that off the host."""
    has_its_patches = os.path.isdir(config.lookup(given.init, "patches", "directory") or "")
    return (layout.CONFIG / "super-admin.conf").exists() or (has_its_patches and not given.join)


def _names(entries: Sequence[Document]) -> list[str]:
    return [it["name"] for it in entries]


def _advertised() -> str:
    """The flag may be the user's, and this is kubeadm's own note."""
    if not file_of(API_SERVER).exists():
        return ""
    flags = manifests.of(API_SERVER).own_flags
    noted = written.setting(file_of(API_SERVER).read_text(), _ENDPOINT)
    return noted or f"{flags.get('advertise-address')}:{flags.get('secure-port', layout.API_PORT)}"


def _require_known_fields(told: str) -> None:
    """kubeadm only warns, and leaves them out."""
    if unknown := ", ".join(dict.fromkeys(re.findall(r'unknown field \\?"([^"\\]+)', told))):
        raise Refusal(f"The KubeletConfiguration has what this host's kubeadm does not know: {unknown}.")
