"""A teardown on a host, which is cleaned as one that `remove` takes out. Each step is safe to repeat."""

from __future__ import annotations

import time
from contextlib import suppress
from dataclasses import replace

from ..._attempt import advance, node, wiping
from ..._attempt.journal import Journal, Places
from ..._distributions import choice as distributions
from ..._errors import Failure, Refusal
from ..._host import layout, services
from ..._kube.local import connect_as
from ..._rules.attempt import ETCD, Attempt, Leaver, Teardown
from ..._rules.leftovers import Cleaned
from ..._rules.results import ABANDONED, ABSENT, REVERTED, Done, TakenOver
from ..._rules.teardown import COMMIT, STOP_WORKLOADS, Part
from . import looking, roll_back, staying, takeover

_STILL_MEANT = 3600  # seconds after its run's last sign of life
_SECONDS_A_HOST = 2  # that its run may take to give another a journal


def begin(attempt: Attempt, who: Leaver, plan: Teardown, hosts: int) -> Done:
    places = Places(attempt.id)
    if places.early_stop_mark.exists():
        raise Refusal(f"Attempt {attempt.id} has been given up.")
    if superseded := takeover.why_not(attempt, who):
        raise Refusal(f"{superseded} the plan was made.")
    journal = takeover.journal_for(attempt, who)
    journal.snapshot.runtime.pods()  # After the commit, a runtime that does not answer would leave half a cluster.
    journal.teardown = replace(plan, pod_ranges=_pod_ranges(attempt))
    journal.expect_back(attempt.lease + hosts * _SECONDS_A_HOST)
    places.make(places.volatile)
    journal.save()
    return Done()


def commit(journal: Journal) -> Done:
    with advance.step(journal, COMMIT):
        return Done()


def look(attempt: Attempt, journal: Journal | None) -> Part:
    """Under the host's lock, so that no step forward comes after it."""
    if not journal:
        Places(attempt.id).early_stop_mark.touch()
        return Part(changed=False, state=ABSENT)
    looking.stop_running_step(attempt.id)
    return Part(changed=False, state=journal.state, intents=journal.intents, may_be_in_use=_may_be_in_use(journal))


def call_off(journal: Journal | None) -> Done:
    journal = _unless_gone(journal)
    if STOP_WORKLOADS in journal.intents and not _may_be_in_use(journal):
        raise Failure("Another run has begun to take the host apart.")
    if not journal.finished:
        journal.finish(ABANDONED)
    return Done()


def stop_workloads(journal: Journal | None) -> TakenOver:
    journal = _unless_gone(journal)
    attempt, distribution = journal.attempt, distributions.named(journal.attempt.distribution)
    superseded = TakenOver(superseded=f"{distribution.name} has set the host up anew since")
    if journal.state == ABANDONED and STOP_WORKLOADS not in journal.intents:
        raise Failure("Another run has called the teardown off on this host.")
    if journal.finished:
        return superseded if journal.state == ABANDONED else TakenOver(changed=False)
    if distribution.is_set_up_anew(journal, since=journal.began):
        journal.note(STOP_WORKLOADS)  # or the others would take it for called off
        staying.spare(attempt, journal)
        staying.abandon(attempt, journal)
        return superseded
    if "stop" not in journal.intents:  # Files that someone has put beside kubeadm's since are theirs too.
        journal.snapshot = distribution.snapshot_without(journal.layout, with_etcd_keys=attempt.datastore == ETCD)
    journal.note(STOP_WORKLOADS)
    services.systemctl("stop", distribution.kubelet_unit)
    runtime = journal.snapshot.runtime
    runtime.remove_pods([pod for pod in runtime.pods() if not runtime.uses_host_network(pod)])
    return TakenOver()


def stop(journal: Journal | None) -> Done:
    journal = _unless_gone(journal)
    if _is_clean(journal):
        return Done(changed=False)
    return roll_back.stop(journal, {}, journal.teardown.pod_ranges if journal.teardown else (), in_use=False)


def clean(journal: Journal | None) -> Cleaned:
    journal = _unless_gone(journal)
    cleaned = Cleaned(changed=False) if _is_clean(journal) else roll_back.restore(journal, cluster_is_clean=True)
    return replace(cleaned, held=wiping.held())


def _may_be_in_use(journal: Journal) -> bool:
    """The cluster may have served on, or have been restored, while nobody finished the teardown."""
    distribution = distributions.named(journal.attempt.distribution)
    if journal.finished or "stop" in journal.intents or time.time() < journal.live_until + _STILL_MEANT:
        return False
    return not distribution.is_set_up_anew(journal, journal.began)  # Its Pods may serve without their kubelet.


def _is_clean(journal: Journal) -> bool:
    """Another run may have come first, and the host may have joined a new cluster since."""
    if journal.state == ABANDONED:
        raise Failure("Another run has found the host set up anew.")
    return journal.state == REVERTED


def _pod_ranges(attempt: Attempt) -> list[str]:
    """Only its Node has them. They are not waited for if the survey has found no API server."""
    with suppress(Failure):
        if api := attempt.cluster_uid and connect_as(layout.KUBELET_CONF):
            return node.pod_ranges(node.named(api, attempt))
    return []


def _unless_gone(journal: Journal | None) -> Journal:
    if not journal:
        raise Failure("The teardown's journal is gone from the host.")
    return journal
