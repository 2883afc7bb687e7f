"""The host's half of a revert. Each step acts on what it observes, and is safe to repeat."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from urllib.parse import urlsplit

from ..._attempt import wiping
from ..._attempt.journal import Journal
from ..._distributions import choice as distributions
from ..._host import disk, kubelet, layout, manifests, pod_bridges, services, virtual_addresses
from ..._host.runtime import require_none_left
from ..._rules.attempt import BOOTSTRAP
from ..._rules.leftovers import Cleaned
from ..._rules.results import REVERTED, Done
from ..._waiting import Deadline, wait_for

_PATIENCE = 60


def stop_api_server(journal: Journal) -> Done:
    _note_volumes(journal, {})
    distributions.named(journal.attempt.distribution).stop_api_server(journal)
    return Done()


def stop(journal: Journal, volumes: Mapping[str, bool], pod_ranges: Collection[str], in_use: bool) -> Done:
    """Stop the kubelet, and remove the Pods that were not there before."""
    if not journal.intents:
        return Done(changed=False)
    attempt, snapshot = journal.attempt, journal.snapshot
    distribution = distributions.named(attempt.distribution)
    services.systemctl("stop", distribution.kubelet_unit)  # First, since it needs no room on the disk.
    _note_volumes(journal, volumes)
    journal.was_in_use |= in_use
    journal.note("stop")
    if attempt.departure or attempt.is_handed_over:  # or k8sd could start it again
        disk.delete_folder(journal.places.volatile)
    if not kubelet.is_guarded(distribution.kubelet_unit, journal.places.volatile):
        kubelet.set_guard(distribution.kubelet_unit, journal.places.volatile)

    def remove_pods() -> None:
        # A sandbox that the runtime cannot remove runs nothing. `restore` goes ahead, and lists it.
        snapshot.runtime.remove_pods(snapshot.new_pods())
        require_none_left(snapshot.new_containers())

    wait_for("the attempt's Pods to stop", remove_pods, Deadline(_PATIENCE))
    distribution.stop(journal)
    _remove_virtual_addresses(journal)
    pod_bridges.release(pod_ranges, spare=_addresses_before(journal))
    return Done()


def restore(journal: Journal, cluster_is_clean: bool) -> Cleaned:
    """Put the files and services back. The journal stays unfinished for as long as anything is left."""
    places, distribution = journal.places, distributions.named(journal.attempt.distribution)
    addresses_left = []
    if journal.intents:
        # Once more, for a Pod that the kubelet asked for with its last breath.
        journal.snapshot.runtime.remove_pods(journal.snapshot.new_pods())
        addresses_left = _remove_virtual_addresses(journal)
        distribution.release_files(journal)
    # Only keys that a join has made or copied are deleted. A bootstrap's data is of little use without its own.
    has_only_copies = not journal.attempt.departure and journal.attempt.kind != BOOTSTRAP
    keys = distribution.credentials(journal.layout) if has_only_copies else []
    findings = journal.snapshot.restore(journal.volumes, keys, places.copies, places.aside)
    findings.residue += addresses_left
    if findings.residue and kubelet.is_guarded(distribution.kubelet_unit, places.volatile):
        kubelet.set_guard(distribution.kubelet_unit, places.volatile)  # What arms it has gone with the kubelet's files.
    cleaned = Cleaned(residue=findings.residue)
    if cluster_is_clean and not cleaned.residue and journal.leaver and journal.leaver.wipes:
        cleaned = replace(wiping.wipe(journal), held=wiping.held())
    elif journal.leaver:
        findings.never_undone += wiping.on_mounts(journal)
    if cluster_is_clean and not cleaned.residue:
        journal.finish(REVERTED)
    return replace(cleaned, never_undone=findings.never_undone)


def _remove_virtual_addresses(journal: Journal) -> list[str]:
    """Those of a kube-vip that the host's kubelet has run. Returns what is left, in words."""
    kube_vips = (it for it in manifests.every().values() if "kube-vip" in it.image)
    named = {address for it in kube_vips for address in virtual_addresses.named_in({**it.flags, **it.environment})}
    if named and journal.attempt.departure:  # No snapshot tells them from the host's own, to which a name may lead too.
        named &= {address for address, is_fixed in virtual_addresses.whether_fixed().items() if not is_fixed}
        named.discard(urlsplit(journal.peer_url).hostname or "")
    return virtual_addresses.remove(named.difference(_addresses_before(journal)))


def _addresses_before(journal: Journal) -> Collection[str]:
    """Before the join. A departure's snapshot is from after it."""
    return () if journal.attempt.departure else journal.snapshot.network.get("addresses", ())


def _note_volumes(journal: Journal, volumes: Mapping[str, bool]) -> None:
    """Remembered, because the Pods and manifests that name them are about to go."""
    paths = (path for it in manifests.every().values() if it.name in layout.COMPONENTS for path in it.host_paths)
    known = {**dict.fromkeys(paths, False), **journal.volumes, **volumes}
    if known != journal.volumes:
        journal.volumes = known
        journal.save()
