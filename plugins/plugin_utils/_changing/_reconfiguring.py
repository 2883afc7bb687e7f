"""The plan of `reconfigure`, and of taking its hosts back. No I/O."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ...module_utils._rules import releases
from ...module_utils._rules.attempt import RECONFIGURE, REVERT, UPGRADE, Attempt, new_id
from ...module_utils._rules.decision import Case
from ...module_utils._rules.update import ETCD, KUBELET, Shared, Update
from .._outcome import COMMITTED, NEEDS_OPERATOR, REFUSED, REVERTED, UNCHANGED, Outcome, playbook_command
from .._repairs._lineup import Lineup
from .._revert import _recovery
from .._surveyed import Host
from . import _updates
from ._plan import Changes
from ._updates import CLUSTER, Looked, Updates

HOSTS = "hosts"  # its only stage

_RECOVER = playbook_command("recover")


def plan(lineup: Lineup, looked: Mapping[str, Looked], run: Mapping[str, Any]) -> Updates:
    fit, outcomes = _updates.fit(RECONFIGURE, lineup, looked, [*_half_upgraded(lineup)])
    found = Updates({HOSTS: {}}, outcomes)
    # One that does not serve may be what the run is to mend, and its turn takes nothing away.
    for host, line in sorted(fit, key=lambda it: (not it[0].is_control_plane, "cluster" in it[0].facts)):
        examined = looked[host.name].examined
        update = Update(examined.components, {}, certificates=examined.certificates, reconfiguration=run["id"])
        found.warnings[host.name] = [*examined.warnings, *_updates.pauses(host, line, lineup, update)]
        if not (examined.components or examined.certificates):
            found.outcomes[host.name] = Outcome(UNCHANGED)
            continue
        case = _updates.case_for(RECONFIGURE, host, line, lineup, looked[host.name], update)
        assert case.update
        restarts = ", ".join(_updates.restarted(case.update)) or "nothing"
        planned = f"write {', '.join(examined.differences)}; restart {restarts}"
        found.stages[HOSTS][host.name] = replace(case, planned=planned)
    if fit:
        _plan_to_store(found, fit[0][0].name, [looked[host.name] for host, _ in fit], lineup, run["is_whole"])
    return found


def with_its_first(cases: Mapping[str, Case], size: int) -> dict[str, Case]:
    """The hosts of the first turn open the record. A later one that finds none has been stopped."""
    first = Changes(dict(cases)).in_batches(size)[:1]

    def marked(name: str, case: Case) -> Case:
        return replace(case, update=case.update and replace(case.update, is_first=name in first[0]))

    return {name: marked(name, case) for name, case in cases.items()}


def taking_back(shared: Shared, hosts: Sequence[Host], in_use: str) -> tuple[dict[str, Case], dict[str, Outcome]]:
    """The cases, and the outcomes that stand until then."""
    cases, outcomes, out_of_reach = {}, {}, []
    for taken in shared.to_take_back:
        earlier, update = Attempt(**taken["attempt"]), Update(**taken["update"])
        host = _recovery.host_of(earlier, [it for it in hosts if it.selected])
        if not host:
            out_of_reach.append(earlier.host)
            continue
        update = replace(update, takes_back=earlier.id, is_first=False, discards_edits=in_use == REVERT)
        attempt = replace(earlier, id=new_id(), host=host.name, tasks_timeout=0)
        cases[host.name] = Case(attempt, host.name, update=replace(update, has_served=True))
        outcomes[host.name] = _still_has_it(Outcome(REFUSED))
    # Only at a host of this run has the other been seen to be alive.
    if shared.is_live and {*shared.unfinished} <= {it.name for it in hosts if it.selected}:
        outcomes[CLUSTER] = Outcome(UNCHANGED, summary="a run of reconfigure is at a host that this run has left alone")
    elif names := ", ".join([*out_of_reach, *shared.unfinished]):
        left = [f"the new configuration on {names}, and the record of its run"]
        cause = "A run of reconfigure is unfinished."
        outcomes[CLUSTER] = Outcome(NEEDS_OPERATOR, cause, left=left, next_steps=[f"With no limit, run: {_RECOVER}"])
    return cases, outcomes


def as_taken_back(ended: Outcome) -> Outcome:
    """The commit of the attempt that takes a host back is a revert, and its revert leaves the new configuration."""
    if ended.outcome == COMMITTED:
        summary = "it has its earlier configuration again, as not every host has taken the new one"
        return replace(ended, outcome=REVERTED, summary=summary, done=[], undone=["put the earlier files back"])
    return _still_has_it(replace(ended, undone=[])) if ended.outcome in (REFUSED, REVERTED) else ended


def _still_has_it(ended: Outcome) -> Outcome:
    return replace(
        ended,
        outcome=NEEDS_OPERATOR,
        cause=ended.cause or "It has not been taken back.",
        summary="it still has the new configuration",
        left=[*ended.left, "the new configuration, which the cluster has not stored"],
        next_steps=[
            f"Mend the cause. Then run: {_RECOVER}",
            f"To leave it as it is, run: {playbook_command('recover', cleanjoin_in_use='commit')}",
        ],
    )


def _plan_to_store(found: Updates, first: str, looked: Sequence[Looked], lineup: Lineup, is_whole: bool) -> None:
    found.warnings[first] += looked[0].warnings
    if all(it.is_stored and it.examined.is_stored for it in looked):
        return
    if not is_whole:
        found.warnings[first].append("The run leaves out hosts, so the cluster does not store the configuration yet.")
        return
    found.shared, found.sharing = looked[0].configuration, "store the configuration in kubeadm's ConfigMaps"
    changes_kubelets = any(KUBELET in it.examined.components for it in looked)
    if names := ", ".join(line.subject for line in lineup.lines if line.node and not line.host and changes_kubelets):
        found.warnings[first].append(f"The inventory lacks the Nodes {names}, whose kubelets stay as they are.")


def _half_upgraded(lineup: Lineup) -> Iterator[str]:
    stored = str(lineup.cluster["configuration"].get("kubernetesVersion")) if lineup.cluster else ""
    tags = {tag for host in lineup.control_planes for name, tag in host.facts.get("tags", {}).items() if name != ETCD}
    if len(found := {*filter(None, map(releases.of, (stored, *tags)))}) > 1:
        upgrade = playbook_command(UPGRADE, cleanjoin_kubernetes_version=releases.in_words(max(found)))
        yield f"The control plane is half upgraded. First run: {upgrade}"
