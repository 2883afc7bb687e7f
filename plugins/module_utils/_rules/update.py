"""An update: what `reconfigure` or `upgrade` has one host run in place of what it runs."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from .results import Done

ETCD, API_SERVER, KUBELET = "etcd", "kube-apiserver", "kubelet"
KUBEADM, KUBECTL = "kubeadm", "kubectl"

# As journals have these steps
INSTALL_KUBEADM, UPDATE_CONTROL_PLANE = "install_kubeadm", "update_control_plane"
INSTALL_KUBELET, UPDATE_KUBELET = "install_kubelet", "update_kubelet"
PUT_BACK = "put_back"

ETCD_HAS_MOVED_ON = "etcd has moved on to its new release meanwhile, so the earlier one is not put back."

Document = dict[str, Any]


@dataclass(frozen=True)
class Update:
    components: list[str]  # whose files are written anew, the kubelet among them
    seen: dict[str, str]  # the digest of each of those files, as the plan has found it
    has_served: bool = True
    is_only_api_server: bool = False
    certificates: list[str] = field(default_factory=list)  # that get other SANs, by kubeadm's names

    # Of `reconfigure`
    reconfiguration: str = ""  # its ID, which all its hosts share
    is_first: bool = False
    takes_back: str = ""  # the ID of the attempt whose earlier files are to come back
    discards_edits: bool = False  # that were made since that attempt

    # Of `upgrade`
    version: str = ""  # without its v
    programs: dict[str, str] = field(default_factory=dict)  # to install, each with the version that it has
    by_tasks: bool = False  # The user's tasks install them.
    etcd_versions: list[str] = field(default_factory=list)  # of all members
    etcd_urls: list[str] = field(default_factory=list)  # of the same, for clients
    point_of_no_return: str = ""  # in words

    # What the journal adds
    installation: str = ""  # tells whether the host has been set up anew since
    held: list[str] = field(default_factory=list)  # packages
    written: dict[str, str] = field(default_factory=dict)  # the digest of each file at the commit

    @property
    def drains(self) -> bool:
        return bool(self.version) and KUBELET in self.components

    @property
    def may_restart_etcd(self) -> bool:
        """A kubelet of another release may start every static Pod anew."""
        return ETCD in self.components or self.drains

    @property
    def pauses_api_server(self) -> bool:
        """It would leave requests waiting while its etcd restarts, also those with which the kubelet starts etcd."""
        return ETCD in self.components

    def installed_by(self, step: str) -> list[str]:
        """The kubelet must be no newer than its API server, and so comes later."""
        return [name for name in self.programs if (name == KUBEADM) == (step == INSTALL_KUBEADM)]


@dataclass(frozen=True, repr=False)
class Configuration:
    """kubeadm's documents, which may hold secrets."""

    stored_cluster: Document
    stored_kubelet: Document
    cluster: Document  # as wanted
    kubelet: Document
    # The user's, or empty
    init: Document = field(default_factory=dict)
    join: Document = field(default_factory=dict)
    upgrade: Document = field(default_factory=dict)

    @property
    def upgrades_etcd(self) -> bool:
        options = ((self.upgrade.get(command) or {}).get("etcdUpgrade") for command in ("node", "apply"))
        return not ((self.cluster.get("etcd") or {}).get("external") or False in options)

    def upgrade_option(self, name: str, default: Any = None) -> Any:
        """Every host is upgraded alike, so what is said of `apply` or of `node` holds for all."""
        given = ((self.upgrade.get(command) or {}).get(name) for command in ("node", "apply"))
        return next((it for it in given if it is not None), default)


@dataclass(frozen=True)
class Request:
    """For the looks and the preparation that come before any attempt."""

    configuration: Configuration
    timeout: int
    version: str = ""
    by_tasks: bool = False
    discards_edits: bool = False
    has_proxy: bool = False  # The cluster runs kube-proxy.


@dataclass(frozen=True)
class Examined(Done):
    """What an update would be on a host."""

    components: list[str] = field(default_factory=list)  # whose files `reconfigure` would change
    certificates: list[str] = field(default_factory=list)
    differences: dict[str, list[str]] = field(default_factory=dict)  # by file: as it is, and as it would be
    seen: dict[str, dict[str, str]] = field(default_factory=dict)  # by component. See Update.
    is_stored: bool = True  # The stored configuration would give the host the same files.
    programs: dict[str, str] = field(default_factory=dict)  # their versions
    default_etcd: str = ""  # the tag that kubeadm would choose, if it is the new one already
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Shared(Done):
    """How the step has ended that writes what all hosts share."""

    is_stored: bool = False
    is_live: bool = False  # Another run may still be at its reconfiguration.
    to_take_back: list[dict[str, Any]] = field(default_factory=list)  # each an `attempt` and its `update`
    unfinished: list[str] = field(default_factory=list)  # hosts whose own attempt has to end first
