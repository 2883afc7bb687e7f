"""The seam: all that differs between kubeadm and the k8s snap. The journal, the claim and the undo path do not."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Callable, Protocol

from .._errors import Failure

if TYPE_CHECKING:
    from collections.abc import Sequence

    from .._attempt.journal import Journal, Places
    from .._etcd.model import Member
    from .._host.layout import Layout
    from .._host.snapshot import Snapshot
    from .._kube.api import Api
    from .._preflight.examination import Examination
    from .._rules.attempt import Attempt, Candidate, Renewal, Restoring, Secrets, Target
    from .._rules.results import Cleared
    from .._rules.update import Configuration, Examined, Request, Update
    from .._waiting import Checkpoint
    from .traits import Traits

    Members = Callable[[], Sequence[Member]]


@dataclass(frozen=True)
class Entry:
    """A control plane on the distribution's own list of them, if it keeps one."""

    name: str
    address: str
    port: int
    is_pending: bool


@dataclass(frozen=True)
class Rebuild:
    """What a backup has of a control plane."""

    files: list[str]
    versions: dict[str, str]
    left_out: list[str]  # in words


@dataclass(frozen=True)
class Fit:
    """How a backup would be restored on a host."""

    member_name: str
    peer_url: str
    encryption: str = field(repr=False)  # the configuration that the API server would have
    # Of a host that has a cluster
    own_authority: str = ""  # the file
    backups_authority: str = ""  # the certificate, which a plain snapshot lacks
    has_its_signing_key: bool = False
    earlier_peer_urls: list[str] = field(default_factory=list)  # of the members that it has joined
    warnings: list[str] = field(default_factory=list)


class RestoreSteps(Protocol):
    """The backup is unpacked in the attempt's folder."""

    def fit(self, attempt: Attempt, plan: Restoring, address: str) -> Fit: ...

    def snapshot(self, places: Places, plan: Restoring) -> tuple[Layout, Snapshot]: ...

    def prepare_data(self, journal: Journal, member_name: str, initial_cluster: str, bump: int) -> None:
        """Beside the earlier data, whose cluster goes on serving."""

    def stop(self, journal: Journal) -> None: ...

    def start(self, journal: Journal) -> None:
        """Swap the data and the keys first."""

    def await_serving(self, journal: Journal, checkpoint: Checkpoint) -> None: ...

    def set_aside(self, journal: Journal) -> list[str]:
        """The earlier data, after the commit. Returns what had to stay where it is."""

    def put_back(self, journal: Journal) -> Cleared:
        """The earlier data and keys, on a host that had some."""


class RenewalSteps(Protocol):
    def renewable(self) -> list[str]:
        """The files whose certificates it can renew on this host."""

    def snapshot(self, places: Places, renewal: Renewal) -> tuple[Layout, Snapshot]: ...

    def renew(self, journal: Journal, token: str) -> None:
        """`token` is for a kubelet whose host lacks the CA's key."""

    def restart(self, journal: Journal) -> None:
        """What reads its certificate only when it starts."""

    def require_shown(self, journal: Journal) -> None:
        """Raises Pending until handshakes show each new certificate at work."""

    def drop_token(self, journal: Journal) -> None: ...

    def use(self, journal: Journal) -> str:
        """Why it would do harm to put the earlier certificates back, if it would."""

    def put_back(self, journal: Journal) -> list[str]:
        """Returns what still differs."""


class UpdateSteps(Protocol):
    """A host that is taken back gets no configuration, and its earlier files."""

    def describe(self) -> dict[str, Any]:
        """What a plan needs to know of a control plane and its cluster."""

    def examine(self, request: Request) -> Examined: ...

    def prepare(self, request: Request) -> None:
        """Pull the images, and download the packages."""

    def installation(self) -> str:
        """Changes when the host is set up anew."""

    def snapshot(self, places: Places, update: Update) -> tuple[Layout, Snapshot, Update]: ...

    def install(self, journal: Journal, step: str) -> None: ...

    def not_installed(self, journal: Journal) -> list[str]:
        """In words, the programs that lack the update's version."""

    def update_control_plane(self, journal: Journal, configuration: Configuration | None) -> bool:
        """Whether any file has changed."""

    def update_kubelet(self, journal: Journal, configuration: Configuration | None) -> None: ...

    def require_shown(self, journal: Journal) -> None:
        """Raises Pending until what is new is seen at work."""

    def kubelet_started(self) -> float: ...

    def written(self, journal: Journal) -> dict[str, str]: ...

    def use(self, journal: Journal) -> str:
        """What shows that someone else has been at the files since."""

    def is_past_return(self, journal: Journal) -> bool: ...

    def complete(self, journal: Journal) -> None:
        """Start again what was stopped only for the update."""

    def put_back_restarts_etcd(self, journal: Journal) -> bool: ...

    def put_back(self, journal: Journal) -> Cleared: ...

    def upgrade_addons(self, configuration: Configuration, version: str, timeout: int) -> None: ...

    def store(self, configuration: Configuration, timeout: int) -> None:
        """In the cluster, for the hosts that join later."""


class Steps(Protocol):
    """A distribution's way forward on a host."""

    def found(self, journal: Journal) -> None: ...

    def join(self, journal: Journal, token: str) -> None:
        """With its one command. `token` is for a distribution that issues its own."""

    def hand_over(self, journal: Journal, voters: int) -> None:
        """To the user's join tasks."""

    def take_back(self, journal: Journal) -> None: ...


class ControlPlaneSteps(Protocol):
    """The same in parts, between which we change etcd's membership."""

    def write_certificates(self, journal: Journal) -> None: ...

    def start_etcd(self, journal: Journal, initial_cluster: str, target: Target) -> None: ...

    def start_control_plane(self, journal: Journal) -> None: ...


class Distribution(ABC):
    name: str
    traits: Traits
    kubelet_unit: str
    logged_units: tuple[str, ...]

    # What is on the host

    @abstractmethod
    def runs(self, component: str) -> bool:
        """Whether the host is set up to run it."""

    @abstractmethod
    def flag(self, component: str, name: str) -> str: ...

    @abstractmethod
    def etcd_data(self) -> str: ...

    @abstractmethod
    def traces(self, folders: Layout) -> list[str]:
        """What shows that the host is, or was, in a cluster."""

    @abstractmethod
    def installed_layout(self, *, with_etcd: bool) -> Layout:
        """From the host's own files, since we may not have the configuration that it joined with."""

    def has_files(self) -> bool:
        return bool(self.traces(self.installed_layout(with_etcd=False)))

    @abstractmethod
    def fingerprint(self) -> str:
        """Changes when the host is set up anew."""

    @abstractmethod
    def running_installer(self) -> str:
        """The program that is changing the host now, if any."""

    @abstractmethod
    def describe_cluster(self, api: Api) -> dict[str, Any]: ...

    def describe_for_joiners(self) -> dict[str, Any]:
        """What their preflight compares them with."""
        return {}

    def for_a_rebuild(self) -> Rebuild:
        raise Failure(self.traits.against_backups)

    def restore_steps(self) -> RestoreSteps:
        raise Failure(self.traits.against_backups)

    # How to take a change

    def renewal_steps(self) -> RenewalSteps:
        raise Failure(f"{self.name} renews its certificates by itself: {self.traits.renew_certificates}")

    def update_steps(self) -> UpdateSteps:
        raise Failure(self.traits.against_updates)

    def await_serving(self, attempt: Attempt, also: Checkpoint, checkpoint: Checkpoint) -> None:
        """Its kubelet and any control plane. `also` is waited for too."""
        raise Failure(self.traits.against_maintenance)

    # How to start

    @abstractmethod
    def examination(self, candidate: Candidate, target: Target | None) -> Examination: ...

    @abstractmethod
    def layout(self, kind: str, secrets: Secrets, target: Target | None) -> Layout:
        """Where an attempt of this kind would write."""

    @abstractmethod
    def peer_port(self, target: Target | None) -> int: ...

    @abstractmethod
    def snapshot(self, folders: Layout, kind: str, secrets: Secrets, copies: Path) -> Snapshot: ...

    @abstractmethod
    def prepare(self, journal: Journal, secrets: Secrets, address: str, target: Target | None) -> None:
        """Write what its steps will read."""

    @abstractmethod
    def steps(self) -> Steps: ...

    def control_plane_steps(self) -> ControlPlaneSteps:
        raise Failure(f"{self.name} joins a control plane with one command.")

    # In the cluster

    def share_certificates(self, configuration: dict[str, Any], key: str, timeout: int) -> None:
        """With a control plane that is to join by `control_plane_steps`."""
        raise Failure(f"{self.name} joins a control plane with one command.")

    def issue_token(self, attempt: Attempt) -> str:
        raise Failure(f"{self.name} issues no token of its own.")

    def roster(self) -> list[Entry]:
        return []

    def forget(self, find: Callable[[], Entry | None], api: Api, members: Members, timeout: int) -> bool:
        """Take an entry off the roster. Returns whether there was one."""
        return False

    # How to leave

    @abstractmethod
    def is_set_up_anew(self, journal: Journal, since: float) -> bool: ...

    @abstractmethod
    def is_finished_by_hand(self, journal: Journal) -> bool:
        """Whether the host runs all that a join starts, though the attempt's own steps did not get that far."""

    @abstractmethod
    def await_rest(self, journal: Journal) -> None:
        """Returns when nothing of its own is changing the host or the cluster any more."""

    @abstractmethod
    def start_etcd_again(self, journal: Journal) -> None: ...

    @abstractmethod
    def stop_api_server(self, journal: Journal) -> None:
        """Stop the API server and its controllers, and leave etcd running."""

    @abstractmethod
    def stop(self, journal: Journal) -> None:
        """Stop what still runs when the kubelet and its Pods are gone."""

    @abstractmethod
    def release_files(self, journal: Journal) -> None:
        """Stop whatever would write to the files that are about to be restored."""

    @abstractmethod
    def credentials(self, folders: Layout) -> list[str]:
        """The files and folders in which a join puts private keys."""

    @abstractmethod
    def snapshot_without(self, folders: Layout, *, with_etcd_keys: bool) -> Snapshot:
        """Of a host that has joined, as it would be if it had not."""
