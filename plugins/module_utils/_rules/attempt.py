"""An attempt: one try of one host to found, join or leave a cluster, or to take a change."""

from __future__ import annotations

import secrets
import time
from dataclasses import dataclass, field, fields
from typing import Any, Optional

from .distributions import KUBEADM, NAMES, SNAP
from .machine import Machine

BOOTSTRAP, CONTROL_PLANE, WORKER = "bootstrap", "control_plane", "worker"
ETCD, EXTERNAL = "etcd", "external"  # Only the first is a datastore whose members are the control planes.
CLEANUP, REMOVE, REPLACE, RECONCILE = DEPARTURES = "cleanup", "remove", "replace", "reconcile"
BACKUP, RESTORE = "backup", "restore"  # The second is also a kind of attempt.
RECONFIGURE, UPGRADE = UPDATES = "reconfigure", "upgrade"
MAINTAIN, RENEW = "maintain", "renew_certificates"
CHANGES = (MAINTAIN, RENEW, *UPDATES)
TEARDOWN = "teardown"  # a departure of every host at once
REFUSE, COMMIT, REVERT = IN_USE_CHOICES = "refuse", "commit", "revert"  # of cleanjoin_in_use
KUBEADM_CONFIG = "cleanjoin_kubeadm_config"

# The kubelet registers with both. The label proves whose Node it is, even if we never saw it appear.
LABEL = "cleanjoin.k8s/attempt"
TAINT_KEY = "cleanjoin.k8s/joining"
TAINT = f"{TAINT_KEY}:NoSchedule"
TOKEN_DESCRIPTION = "cleanjoin.k8s attempt "


ABOUT_A_DEAD_VOTER = (
    "Start it or, if it is gone for good, first take it out with cleanjoin.k8s.remove or cleanjoin.k8s.replace."
)

Result = dict[str, Any]


@dataclass(frozen=True)
class Attempt:
    id: str
    kind: str
    host: str  # in the inventory
    node_name: str
    hostname: str
    machine_id: str
    cluster_uid: str  # of its kube-system namespace; empty for a bootstrap
    token_id: str  # the public half of its bootstrap token
    step_timeout: int
    tasks_timeout: int  # 0 if the user has no tasks
    departure: str = ""  # the playbook, if the host is to leave
    change: str = ""  # the playbook, if the host is in the cluster and is to stay
    distribution: str = KUBEADM
    datastore: str = ETCD
    join_tasks: bool = False  # The user's tasks take the place of our steps.
    addresses: list[str] = field(default_factory=list)  # of the host
    # These tell the host from its clones. See Machine.
    system_uuid: str = ""
    mac_addresses: list[str] = field(default_factory=list)
    boot_id: str = ""
    labels_and_taints: dict[str, Any] = field(default_factory=dict)  # see labels.Wanted

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Attempt:
        attempt = cls(**data)
        well_typed = all(str(it.type).startswith(type(getattr(attempt, it.name)).__name__) for it in fields(cls))
        is_known = attempt.kind in (BOOTSTRAP, CONTROL_PLANE, WORKER, RESTORE)
        is_known &= attempt.departure in ("", *DEPARTURES, TEARDOWN) and attempt.change in ("", *CHANGES)
        if not (well_typed and is_known and attempt.distribution in NAMES):
            raise ValueError("not an attempt")
        return attempt

    @property
    def machine(self) -> Machine:
        return Machine.of(vars(self))

    @property
    def has_record(self) -> bool:
        """A bootstrap has no cluster to hold one, nor has a renewal that is to bring its cluster back."""
        return self.kind != BOOTSTRAP and not (self.change and not self.cluster_uid)

    @property
    def has_member(self) -> bool:
        return self.kind == CONTROL_PLANE and self.datastore == ETCD

    @property
    def has_snap_member(self) -> bool:
        return self.kind == CONTROL_PLANE and self.distribution == SNAP

    @property
    def is_handed_over(self) -> bool:
        """Whether the join is made out of our sight, and so without our marks."""
        return not self.departure and (self.join_tasks or self.distribution == SNAP)

    @property
    def label(self) -> str:
        return f"{LABEL}={self.id}"

    @property
    def undo_timeout(self) -> int:
        """However little the steps are given, an undo must outlast etcd's own delays of 5 to 7 s."""
        return max(self.step_timeout, 30)

    @property
    def lease(self) -> int:
        """For how long after a sign of life its run is taken to be alive: a step, and the way to the next."""
        return self.step_timeout + min(60, max(10, self.step_timeout // 2))

    @property
    def longest_gap(self) -> int:
        """Between two steps of a run that waits for no other host, and for no task of the user's."""
        return max(20, self.step_timeout // 6)

    @property
    def token_description(self) -> str:
        return TOKEN_DESCRIPTION + self.id


@dataclass(frozen=True)
class Before:
    """What the cluster had when a join was handed over."""

    members: list[str]  # IDs
    snap_members: list[str]  # names
    tokens: list[str]  # their public halves
    over_by: str  # a Node that was made later is not from this join


@dataclass(frozen=True)
class Leaver:
    """What a departure takes away, and on which conditions."""

    member_id: str = ""
    peer_url: str = ""
    node_uid: str = ""
    snap_member: str = ""  # its name
    snap_address: str = ""
    host_is_unseen: bool = False
    cleans_host: bool = False
    cleans_etcd_data: bool = False
    installation: str = ""  # tells whether the host has been set up anew since
    drains: bool = False
    voter_may_answer: bool = False
    learner_may_answer: bool = False
    node_must_be_silent: bool = True
    must_be_idle: bool = False  # Its Node must have no workloads.
    wipes: bool = False  # as cleanjoin_wipe says


@dataclass(frozen=True)
class Teardown:
    """What a host's journal knows of the teardown that it is part of."""

    names: list[str]  # of the cluster, any of which confirms it
    decider: dict[str, Any]  # the attempt of the host whose journal has the commit point. All share its ID.
    left: list[str] = field(default_factory=list)  # what it does not take, in words for this host's report
    pod_ranges: list[str] = field(default_factory=list)  # of this host's Node


@dataclass(frozen=True)
class Restoring:
    """What a host's journal knows of the restore that it is part of."""

    backup: str  # its file name
    attempts: list[dict[str, Any]]  # of all its control planes. They share their ID.
    revision: int  # at which the restored cluster goes on
    are_all_blank: bool
    is_blank: bool
    has_served: bool  # Its API server did, before the restore.
    # Once its data is prepared
    etcd_id: str = ""
    initial_cluster: str = ""


@dataclass(frozen=True)
class Renewal:
    """What is to be renewed on a host."""

    certificates: list[str]  # by kubeadm's names, and the kubelet's as kubelet.conf
    settings: dict[str, Any]  # those of the ClusterConfiguration that concern a new certificate
    has_served: bool
    restarts_etcd: bool
    earlier_end: float  # of the first to expire, of those that the host needs to serve; 0 if one is not valid
    installation: str  # tells whether the host has been set up anew since
    written: float = 0  # when the new ones were


@dataclass(frozen=True)
class Seen:
    """What the undo path has seen on the attempt's host, for its steps in the cluster."""

    revisit: bool = False  # The attempt is an earlier run's.
    is_unseen: bool = False  # The same, and its host or its journal cannot be looked at.
    has_acted: bool = False  # Its journal is open, and has steps.
    is_unattended: bool = False  # Its run is over, or has been silent for too long.
    is_stopped: bool = False  # A revert has stopped its kubelet, and nobody has started that again.
    is_set_up_anew: bool = False
    was_in_use: bool = False
    is_finished_by_hand: bool = False
    ignores_flags: bool = False  # Its kubelet runs without our label and taint.
    peer_url: str = ""
    has_moved: bool = False  # It no longer has that address.
    leaver: Optional[Leaver] = None  # of a departure that is known to have committed


@dataclass(frozen=True)
class Target:
    """The cluster to join, as one of its control planes described it."""

    server: str
    own_server: str  # that control plane's
    authority_data: str
    configuration: dict[str, Any]
    member_addresses: list[str]  # of the voters or, if there are none, of that control plane
    peer_urls: list[str]  # of the voters that work
    client_urls: list[str]
    database_size: int
    named_files: dict[str, dict[str, str]]  # see _distributions.kubeadm.named_files
    datastore: str
    snap_members: list[dict[str, Any]]  # see _distributions.base.Entry


@dataclass(frozen=True, repr=False)
class Secrets:
    """The user's documents are here because they may hold tokens."""

    token: str = ""
    certificate_key: str = ""
    documents: list[dict[str, Any]] = field(default_factory=list)
    snap_config: dict[str, Any] = field(default_factory=dict)  # by the kind of attempt


@dataclass(frozen=True)
class Candidate:
    """What a blank host would become."""

    kind: str
    node_name: str
    address: str
    secrets: Secrets
    source: str = KUBEADM_CONFIG  # of the documents, in words


def may_pass(operation: str, decided_change: str) -> bool:
    """A change may wait for a host that never comes back, or that does only with new certificates."""
    return bool(decided_change and operation in DEPARTURES) or (operation, decided_change) == (RENEW, MAINTAIN)


def new_id() -> str:
    return f"{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{secrets.token_hex(4)}"
