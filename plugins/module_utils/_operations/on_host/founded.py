"""What has become of the cluster of an unfinished bootstrap. Only that cluster can say, so it is started if need be."""

from __future__ import annotations

import contextlib
from dataclasses import replace
from typing import Callable

from ..._attempt import node, use
from ..._attempt.journal import Journal, start_kubelet
from ..._distributions.base import Distribution
from ..._errors import Failure
from ..._etcd import connection as etcd
from ..._etcd.store import Store
from ..._host import layout, written
from ..._kube import local as kube
from ..._kube.resources import NODES
from ..._rules.attempt import COMMIT, REVERT, Seen
from ..._rules.results import HostView
from ..._waiting import Deadline, wait_for

_NODE_KEYS = "/registry/minions/"


def look(journal: Journal, distribution: Distribution, view: HostView, if_in_use: str) -> HostView:
    seen = view.seen
    try:
        if others := _who_has_joined(journal, distribution):
            return replace(view, superseded=others)
    except Failure as failure:
        return replace(view, doubt=f"its etcd cannot say whether others have joined: {failure}")
    if not seen.is_unattended or seen.is_stopped or if_in_use == REVERT:
        return view
    try:
        signs = use_of(journal, distribution, seen) or use.as_found_before(seen.was_in_use, if_in_use == COMMIT)
    except Failure as failure:
        signs = f"its API server cannot say what its cluster holds ({failure})"
    return replace(view, use=signs)


def _who_has_joined(journal: Journal, distribution: Distribution) -> str:
    """A cluster that others have joined is no longer the attempt's to destroy."""
    if layout.manifest("etcd").exists() and "stop" not in journal.intents:
        with contextlib.suppress(Failure, OSError):
            start_kubelet(journal.places, "start")

    def names() -> set[str]:
        if distribution.runs("kube-apiserver") and not distribution.runs("etcd"):
            return {each["metadata"]["name"] for each in kube.connect_local().each(NODES)}
        cluster = etcd.connect_local()
        members = cluster.members()
        nodes = {key.removeprefix(_NODE_KEYS) for key in Store(cluster).keys(_NODE_KEYS, limit=10)}
        return nodes | {member.name or member.id for member in members if len(members) > 1}

    others = _ask("etcd", lambda: ", ".join(sorted(names() - {journal.attempt.node_name})), journal, distribution)
    return others and f"others have joined its cluster ({others})"


def use_of(journal: Journal, distribution: Distribution, seen: Seen) -> str:
    def signs() -> str:
        api, attempt = kube.connect_local(), journal.attempt
        found = node.named(api, attempt)
        of_node = found and use.of_node(api, attempt, found, seen)
        return of_node or use.of_new_cluster(api)

    return _ask("the API server", signs, journal, distribution)


def _ask(whom: str, question: Callable[[], str], journal: Journal, distribution: Distribution) -> str:
    # One of kubeadm's last phases points kubelet.conf at this file. An operator may have run it by hand.
    came_up = "founded" in journal.intents or "kubelet-client-current.pem" in written.text_of(layout.KUBELET_CONF)
    must_answer = came_up and "stop" not in journal.intents and distribution.traces(journal.layout)
    try:
        return wait_for(whom, question, Deadline(journal.attempt.undo_timeout if must_answer else 0))
    except Failure:
        if must_answer:
            raise
        return ""  # Nobody has built on a cluster that never came up, or that has been reset.
