"""Unpack a backup on a host, and refuse one from which the cluster could not come back there."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import urlsplit

from ..._attempt import journal as journals
from ..._attempt.journal import Places
from ..._backup import archive, at_rest, opening
from ..._backup.archive import Description
from ..._backup.inside import Inside, look_inside
from ..._distributions import choice as distributions
from ..._distributions.base import Fit
from ..._errors import Refusal
from ..._etcd import peers
from ..._etcd.model import Member
from ..._host import certificates, disk, endpoint
from ..._rules.attempt import Attempt, Restoring
from ..._rules.restoring import Unpacked


def unpack(attempt: Attempt, plan: Restoring, address: str, upload: str, passphrase: str) -> Unpacked:
    places = Places(attempt.id)
    with open(upload, "rb") as given:
        os.unlink(upload)  # Ansible would leave it if the job were cancelled.
        if places.early_stop_mark.exists():
            raise Refusal(f"Attempt {attempt.id} has been given up.")
        places.make(places.unpacked)
        description = opening.unpack(given, passphrase, places.unpacked)
    if description and not description.snapshot:
        inside = Inside(0, [], [*description.nodes], is_kubernetes=True, cluster_uid=description.cluster_uid)
    else:
        inside = look_inside(places.unpacked / archive.SNAPSHOT)
    if not inside.is_kubernetes:
        raise Refusal("The snapshot is whole, but holds no Kubernetes cluster.")

    fit = distributions.named(attempt.distribution).restore_steps().fit(attempt, plan, address)
    if not plan.is_blank:
        _require_its_cluster(attempt, fit, inside)
    if not plan.has_served:  # Otherwise the cluster itself has named its members.
        _require_no_other(plan, [*inside.peer_urls, *fit.earlier_peer_urls], description)
    if missing := at_rest.missing_keys(inside.samples, fit.encryption):
        raise Refusal(
            f"The API server could not read the backup. Its encryption configuration lacks {', '.join(missing)}."
        )
    return Unpacked(
        changed=False,
        member_name=fit.member_name,
        peer_url=fit.peer_url,
        made=description.made if description else "",
        has_data=not description or bool(description.snapshot),
        revision=inside.revision,
        nodes=inside.nodes,
        peer_urls=inside.peer_urls,
        has_attempts=inside.has_attempts,
        warnings=[*fit.warnings, *_left_out(description)],
    )


def discard(attempt_id: str) -> None:
    """For one that has no journal. If someone has deleted that, what it has replaced stays."""
    places = Places(attempt_id)
    disk.delete_folder(places.unpacked if places.aside.exists() or places.copies.exists() else places.folder)
    disk.remove_empty_folders([str(journals.STORE)])


def discard_others() -> None:
    """Those of runs that were cancelled before they wrote a journal. One that is alive fails at its next step."""
    for places in [Places(folder.name) for folder in journals.STORE.glob("*")]:
        if places.unpacked.exists() and not places.journal.exists():
            discard(places.attempt_id)


def _require_its_cluster(attempt: Attempt, fit: Fit, inside: Inside) -> None:
    """Some clusters share a CA. One that was founded anew with the old keys, to take this data, has another UID."""
    own = {it.public_key for it in certificates.read(Path(fit.own_authority))}
    its = {it.public_key for it in certificates.parse(fit.backups_authority or inside.authority)}
    has_another_uid = attempt.cluster_uid and inside.cluster_uid not in ("", attempt.cluster_uid)
    if its and own.isdisjoint(its):
        raise Refusal(f"The backup is of another cluster: its CA is not that in {fit.own_authority}.")
    if has_another_uid and not fit.has_its_signing_key:
        raise Refusal(
            f"The backup is of another cluster: its kube-system has the UID {inside.cluster_uid},"
            f" and this one's is {attempt.cluster_uid}."
        )


def _require_no_other(plan: Restoring, peer_urls: Sequence[str], description: Description | None) -> None:
    """Never a second cluster. Where a host has its files, its own API server may be what answers at the endpoint."""
    ours = {"127.0.0.1", "::1", *(address for attempt in plan.attempts for address in attempt["addresses"])}
    others = [url for url in dict.fromkeys(peer_urls) if ours.isdisjoint(endpoint.addresses_of(urlsplit(url).netloc))]
    alive = [*filter(None, peers.where_listening([Member("", "", (url,), (), False) for url in others]))]
    server = description.server if description and plan.are_all_blank else ""
    if alive or (server and endpoint.describe(urlsplit(server).netloc)["endpoint_answers"]):
        raise Refusal(
            f"The earlier cluster still answers at {', '.join(alive) or server}, so this would make a second one."
            " Restore its control planes too, or shut them down for good."
        )


def _left_out(description: Description | None) -> Iterator[str]:
    return (f"The backup has left out {what}." for what in (description.left_out if description else ()))
