"""The plan of `renew_certificates`. No I/O."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from typing import Any

from ...module_utils._rules.attempt import RENEW, Renewal
from ...module_utils._rules.decision import Case
from ...module_utils._survey import validity
from .. import _secrets
from .._joining import _obstacles
from .._outcome import NEEDS_OPERATOR, REFUSED, UNCHANGED, Outcome
from .._repairs._lineup import Line, Lineup
from .._surveyed import Host
from ._plan import Changes, candidates, case_of, pause_of_the_api

Certificate = Mapping[str, Any]

_KUBELETS, _LIFETIME = "kubelet.conf", "certificateValidityPeriod"
_OF_A_MEMBER = ("etcd-server", "etcd-peer")
_TO_SERVE = ("apiserver", "apiserver-etcd-client", *_OF_A_MEMBER)
_ONLY_TO_ASK = ("admin.conf", "super-admin.conf", "etcd-healthcheck-client")
_USUAL_LIFETIME = timedelta(days=365)


def settings_in(configuration: Mapping[str, Any]) -> dict[str, str]:
    """What a ClusterConfiguration says of new certificates."""
    return {key: str(configuration[key]) for key in (_LIFETIME, "encryptionAlgorithm") if configuration.get(key)}


def plan(lineup: Lineup, renewed: Sequence[str]) -> Changes:
    """Without a cluster, only what it takes to have one again. `renewed` have had their turn in that."""
    changes = Changes()
    for host, line in candidates(RENEW, lineup, changes):
        changes.outcomes |= _for_the_operator(host)
        is_stranded = host.facts["runs_api_server"] and _needs_token(host)  # Its kubelet would have nobody to ask.
        due = [it for it in _due(host) if it != _KUBELETS or lineup.cluster or not is_stranded]
        if why := _against(host):
            changes.outcomes[host.name] = Outcome(REFUSED, why)
        elif due:
            changes.cases[host.name] = _case(host, line, lineup, due)
            changes.warnings[host.name] = [*_warnings(host, line, lineup)]
        else:
            changes.outcomes[host.name] = Outcome(UNCHANGED, summary=_why_not_due(host))
    for name in renewed:
        changes.cases.pop(name, None)
        changes.outcomes.pop(name, None)
    if not lineup.cluster:
        first = [] if renewed else _first([host for host in lineup.hosts if host.name in changes.cases])
        waiting = {name: changes.cases.pop(name) for name in [*changes.cases] if name not in first}
        for name, case in waiting.items():
            later = Outcome(UNCHANGED, planned=f"{case.planned}, once the cluster answers")
            changes.outcomes[name] = later if first else Outcome(REFUSED, _obstacles.why_no_cluster(lineup.hosts))
    return changes


def _first(hosts: Sequence[Host]) -> list[str]:
    """Those that cannot serve go together, as quorum needs. If they only cannot be asked, one is enough."""
    down = [host.name for host in hosts if validity.invalid(host.facts, _TO_SERVE)]
    unasked = (
        it for it in hosts if it.facts["runs_api_server"] and validity.invalid(it.facts, validity.TO_ASK_THE_CLUSTER)
    )
    return down or [host.name for host in unasked][:1]


def _due(host: Host) -> list[str]:
    """All that can be, but for a kubelet's that it is going to renew by itself."""
    due = [it["name"] for it in _leaves(host) if it["is_renewable"] and (it["problem"] or not it["rotates"])]
    has_none = host.facts["unread_kubeconfigs"].get(_KUBELETS, "").endswith("/kubelet-client-current.pem")
    return [*due, _KUBELETS] if has_none else due


def _case(host: Host, line: Line, lineup: Lineup, due: list[str]) -> Case:
    case, earlier = case_of(RENEW, host, line, lineup), [it for it in _leaves(host) if it["name"] in due]
    needed = [it for it in earlier if it["name"] not in _ONLY_TO_ASK]
    is_valid = len(earlier) == len(due) and all(it["is_valid"] for it in needed)
    is_control_plane, restarts_etcd = host.facts["runs_api_server"], bool(validity.invalid(host.facts, _OF_A_MEMBER))
    renewal = Renewal(
        certificates=due,
        settings=_settings(host, lineup),
        has_served="cluster" in host.facts if is_control_plane else is_valid and host.facts["kubelet_runs"],
        restarts_etcd=restarts_etcd,
        earlier_end=min(_end(it).timestamp() for it in needed or earlier) if is_valid else 0,
        installation=host.facts["installation"],
    )
    needs_token = _KUBELETS in due and _needs_token(host)
    restarted = [
        *["etcd"] * restarts_etcd,
        *["the API server and its controllers"] * (due != [_KUBELETS]),
        "the kubelet",
    ]
    return replace(
        case,
        attempt=replace(case.attempt, token_id=_secrets.token_id() if needs_token else ""),
        renewal=renewal,
        planned=f"renew {', '.join(due)}; restart {', '.join(restarted)}",
    )


def _needs_token(host: Host) -> bool:
    """It lacks the CA's key."""
    return not any(it["is_renewable"] for it in _leaves(host) if it["name"] in ("apiserver", "admin.conf"))


def _settings(host: Host, lineup: Lineup) -> dict[str, str]:
    return settings_in(lineup.cluster["configuration"]) if lineup.cluster else dict(host.settings["about_certificates"])


def _against(host: Host) -> str:
    if ended := [it for it in host.facts["certificates"] if it["is_authority"] and not it["is_valid"]]:
        return f"{validity.problems(ended)} Nothing that it signs would be valid. First {validity.remedies(ended)}."
    if host.facts["runs_api_server"] and not _due(host):
        return f"Its CAs are external: the host has none of their keys. Have them issue {_files(_external(host))}."
    return " ".join(host.manifest_faults)


def _why_not_due(host: Host) -> str:
    own = next((it for it in _leaves(host) if it["name"] == _KUBELETS), None)
    if own and own["is_renewable"]:
        return "its kubelet renews its certificate by itself"
    return "its kubelet's certificate is not kubeadm's" if own else "it has no certificate of the cluster"


def _for_the_operator(host: Host) -> dict[str, Outcome]:
    """What no renewal of ours mends has an entry of its own in the report, so that the run does not pass."""
    found = {}
    for it in (it for it in host.facts["certificates"] if it["is_authority"] and it["problem"]):
        found[f"the CA {it['file']}"] = Outcome(
            NEEDS_OPERATOR, it["problem"], summary="a CA is never renewed", next_steps=[f"Before then, {it['remedy']}."]
        )
    others = [it for it in _external(host) if it["problem"] or not _is_of_external_etcd(it, host)]
    if others and not _against(host):
        cause = (
            f"{validity.problems(it for it in others if it['problem'])} Not ours to renew: {_files(others)}.".strip()
        )
        steps = [it["remedy"] or f"have its CA issue a new {it['file']}" for it in others]
        found[f"other certificates of {host.name}"] = Outcome(
            NEEDS_OPERATOR, cause, summary="they are not renewed", next_steps=[f"On {host.name}: {'; '.join(steps)}."]
        )
    if unread := ", ".join(file for name, file in host.facts["unread_kubeconfigs"].items() if name != _KUBELETS):
        found[f"other kubeconfigs of {host.name}"] = Outcome(
            NEEDS_OPERATOR,
            f"Not with just one user and its certificate, as kubeadm writes them: {unread}.",
            summary="they are not renewed",
            next_steps=[f"On {host.name}, renew each with `kubeadm certs renew NAME`."],
        )
    return found


def _warnings(host: Host, line: Line, lineup: Lineup) -> Iterator[str]:
    yield from pause_of_the_api(host, line, lineup)
    for it in (it for it in _external(host) if _is_of_external_etcd(it, host)):
        yield f"etcd is external, so its certificates are not renewed, nor is {it['file']}, valid until {_day(it)}."
    for it in (it for it in host.facts["certificates"] if it["is_authority"] and host.facts["runs_api_server"]):
        if not it["problem"] and _end(it) < datetime.now(timezone.utc) + _USUAL_LIFETIME:
            yield f"The CA {it['file']} expires on {_day(it)}, and the new certificates are valid no longer than that."
    if not lineup.cluster and validity.invalid(host.facts, _TO_SERVE):
        yield "It restarts together with the others that have such certificates. If the API still serves, it pauses."
    if not lineup.cluster and _KUBELETS in _due(host) and _needs_token(host):
        yield "Its kubelet needs the cluster for a new certificate. Run this again afterwards."
    if not lineup.cluster and _LIFETIME not in _settings(host, lineup):
        yield f"The cluster cannot be asked for its {_LIFETIME}, so the new certificates get kubeadm's one year."


def _leaves(host: Host) -> list[Certificate]:
    return [it for it in host.facts["certificates"] if not it["is_authority"]]


def _external(host: Host) -> list[Certificate]:
    """A kubelet's that someone else sees to counts only once it has a problem."""
    others = (it for it in _leaves(host) if not it["is_renewable"])
    return [it for it in others if it["problem"] or not it["name"].startswith("kubelet")]


def _is_of_external_etcd(certificate: Certificate, host: Host) -> bool:
    return certificate["name"] == "apiserver-etcd-client" and not host.facts["runs_etcd"]


def _files(certificates: Sequence[Certificate]) -> str:
    return ", ".join(it["file"] for it in certificates)


def _end(certificate: Certificate) -> datetime:
    return datetime.fromisoformat(certificate["expires"])


def _day(certificate: Certificate) -> str:
    return f"{_end(certificate):%Y-%m-%d}"
