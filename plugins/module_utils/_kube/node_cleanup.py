"""Deleting a Node, and then what it leaves behind."""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from datetime import datetime, timezone
from urllib.parse import quote

from .._errors import Failure, Pending, Refusal
from .._redaction import may_be_secret
from .._waiting import Deadline, wait_for
from . import csr
from .api import Api, Declined, Object
from .liveness import Pulse
from .resources import CSI_NODES, CSRS, LEASES, NODES, controller_of, is_dns_name, pods_on

_INTERVAL = 1.0


@dataclass(frozen=True)
class Item:
    """One object as it was seen. Its successor under the same name is another Item."""

    kind: str
    name: str
    path: str
    uid: str
    # The finalizers that are all that keeps it from going.
    held_by: tuple[str, ...] = field(default=(), compare=False)
    is_made_in_vain: bool = field(default=False, compare=False)

    @classmethod
    def of(cls, kind: str, collection: str, found: Object) -> Item:
        metadata = found.get("metadata", {})
        if not metadata.get("uid"):
            raise Pending(f"The answer from {collection} is not a {kind}.")
        name = "/".join(filter(None, (metadata.get("namespace"), metadata["name"])))
        deleted = metadata.get("deletionTimestamp") and not metadata.get("deletionGracePeriodSeconds")
        held_by = tuple(metadata.get("finalizers", ())) if deleted else ()
        path = f"{collection}/{quote(metadata['name'], safe=':')}"
        return cls(kind, name, path, metadata["uid"], held_by, kind == "Pod" and _is_made_in_vain(found))

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"

    def describe(self) -> str:
        return f"{self} (held by the finalizer {' and '.join(self.held_by)})" if self.held_by else str(self)


def leftovers(api: Api, name: str) -> list[Item]:
    """What the cluster holds for the Node of this name, apart from the Node."""
    return [item for item in _items_of(api, name) if not item.is_made_in_vain]


def _items_of(api: Api, name: str) -> list[Item]:
    _check_name(name)
    items = [
        Item.of(kind, collection, found)
        for kind, collection in (("Lease", LEASES), ("CSINode", CSI_NODES))
        if (found := api.get(f"{collection}/{name}")) is not None
    ]
    items += [
        Item.of("Pod", f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods", pod) for pod in pods_on(api, name)
    ]
    items += [Item.of("CertificateSigningRequest", CSRS, each) for each in api.list(CSRS) if csr.belongs_to(each, name)]
    return items


def _is_made_in_vain(pod: Object) -> bool:
    """By a controller whose template names the Node. No scheduler or kubelet has had it, and another would follow."""
    is_replaced = controller_of(pod).get("kind") not in (None, "DaemonSet", "Node")
    return is_replaced and not pod.get("status", {}).get("conditions")


class NodeCleanup:
    """One cleanup. Its public attributes say how far it got, also after a failure."""

    def __init__(self, api: Api, name: str, *, uid: str | None = None, force: bool = False) -> None:
        _check_name(name)
        if uid is not None and not uid.strip():
            raise Refusal("uid is empty. Give the Node's UID, or leave the option out.")
        if uid and may_be_secret(uid):  # It would be returned.
            raise Refusal("uid is not a UID. Give the Node's, or leave the option out.")
        self._api = api
        self._name = name
        self._force = force
        self._uid_settled = False
        self._up_to_date = False
        self._first_pulse: Pulse | None = None
        self.uid = uid and uid.strip().lower()
        self.changed = False
        self.removed: list[Item] = []
        self.remaining: list[Item] = []

    def preview(self, timeout: float) -> None:
        """Refuse what `run` would refuse, and say what it would remove."""
        self._prepare(timeout)
        self.removed = [item for item in self.remaining if not item.held_by]
        self.remaining = [item for item in self.remaining if item.held_by]
        self.changed = bool(self.removed)

    def run(self, timeout: float) -> None:
        self._prepare(timeout)
        deadline = Deadline(timeout)

        def attempt() -> None:
            count = len(self.remaining)
            self._sweep()
            if len(self.remaining) < count:
                deadline.note_progress()
            if self.remaining:
                raise Pending(f"Still there: {', '.join(item.describe() for item in self.remaining)}.")

        if self.remaining:
            wait_for(f"Node {self._name} and what it leaves behind to go", attempt, deadline, _INTERVAL)

    def _prepare(self, timeout: float) -> None:
        what = f"a look at Node {self._name}"
        wait_for(what, self._look, Deadline(timeout), _INTERVAL)
        if self._first_pulse and self._first_pulse.seconds_to_watch:
            time.sleep(self._first_pulse.seconds_to_watch)
            wait_for(what, self._look, Deadline(timeout), _INTERVAL)

    def _look(self) -> None:
        """Bring `remaining` up to date, and stop unless all of it may go."""
        # The Node is read last, so that nothing on the list can have been made for a successor that we missed.
        items = _items_of(self._api, self._name)
        if self.changed:  # Or each deletion would bring the next.
            items = [item for item in items if not item.is_made_in_vain or item in self.remaining]
        found = self._node()
        if found is not None:
            node = Item.of("Node", NODES, found)
            items.insert(0, node)
            if not self._force and not node.held_by:
                self._refuse_if_live(found)
        self.removed += [item for item in self.remaining if item not in items]
        self.remaining, self._up_to_date = items, True

    def _node(self) -> Object | None:
        """The Node, if it is the one that was asked for or first seen."""
        found = self._api.get(f"{NODES}/{self._name}")
        uid = None if found is None else Item.of("Node", NODES, found).uid
        if not self._uid_settled:
            self._uid_settled, self.uid = True, self.uid or uid
        if uid is None or uid == self.uid:
            return found
        if self.uid and not self.changed:
            raise self._stop(f"Node {self._name} has the UID {uid}, not {self.uid}: it is another Node of that name.")
        raise self._stop(f"A new Node {self._name} has registered, with the UID {uid}. Is its kubelet still running?")

    def _refuse_if_live(self, node: Object) -> None:
        pulse = Pulse.of(node, self._api.get(f"{LEASES}/{self._name}"))
        if sign := pulse.sign_of_life(datetime.now(timezone.utc), self._first_pulse):
            raise self._stop(
                f"Node {self._name} is live: {sign}. Stop the kubelet and wait {pulse.lease_seconds} s, or set force."
            )
        self._first_pulse = self._first_pulse or pulse

    def _stop(self, why: str) -> Failure:
        return Failure(f"{why} The cleanup stopped there.") if self.changed else Refusal(f"{why} Nothing was changed.")

    def _sweep(self) -> None:
        """Delete what can be deleted now, and look again. One object's trouble does not keep the others."""
        if not self._up_to_date:
            self._look()
        self._up_to_date = False
        troubles: list[Failure] = []
        for item in self.remaining:
            if item.held_by:
                continue
            # A successor adopts the Lease and the Pods with their UIDs, so preconditions alone would not spare them.
            # And while a finalizer holds the Node, its controller may still need them.
            if item.kind != "Node" and self._node() is not None:
                break
            try:
                self._delete(item)
            except Failure as trouble:
                troubles.append(trouble)
        self._look()
        if troubles and self.remaining:
            raise next((trouble for trouble in troubles if not isinstance(trouble, Pending)), troubles[0])

    def _delete(self, item: Item) -> None:
        try:
            # No kubelet is left to end a Pod's grace period.
            self.changed |= self._api.delete(item.path, uid=item.uid, grace_seconds=0 if item.kind == "Pod" else None)
        except Pending as pending:
            # With no answer, the deletion may well have happened.
            self.changed |= not isinstance(pending, Declined)
            raise


def _check_name(name: str) -> None:
    if not is_dns_name(name):
        raise Refusal(f"{name!r} is not the name of a Node, which has only lower-case letters, digits, '-' and '.'.")
