"""The plan of `upgrade`, from the versions that run now. So a rerun goes on from wherever the cluster is. No I/O."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ...module_utils._host.layout import API_COMPONENTS
from ...module_utils._preflight import versions
from ...module_utils._rules import releases
from ...module_utils._rules.attempt import UPGRADE
from ...module_utils._rules.decision import Case
from ...module_utils._rules.releases import Release
from ...module_utils._rules.update import API_SERVER, ETCD, KUBEADM, KUBELET, Update
from .._outcome import UNCHANGED, Outcome, playbook_command
from .._repairs._lineup import Line, Lineup
from .._surveyed import Host
from . import _updates
from ._updates import Looked, Updates

MEMBERS, CONTROL_PLANES, WORKERS = "etcd", "control_planes", "workers"  # its stages


def plan(lineup: Lineup, looked: Mapping[str, Looked], version: str) -> Updates:
    return _Planner(lineup, looked, version).plan()


class _Planner:
    def __init__(self, lineup: Lineup, looked: Mapping[str, Looked], version: str) -> None:
        self._lineup, self._looked, self._version, self._new = lineup, looked, version, releases.of(version)
        self._control_planes = [it for it in lineup.control_planes if "tags" in it.facts]
        self._known = [looked[it.name] for it in self._control_planes if it.selected and looked[it.name].digest]
        self._members = [str(it["version"]) for it in lineup.members if it.get("version")]

    def plan(self) -> Updates:
        against = [*self._against_its_health()] or [*self._against_the_versions()]
        fit, outcomes = _updates.fit(UPGRADE, self._lineup, self._looked, against)
        found = Updates({MEMBERS: {}, CONTROL_PLANES: {}, WORKERS: {}}, outcomes)
        for host, line in fit:
            found.warnings[host.name] = [*self._looked[host.name].examined.warnings]
            if self._moves_its_member(host):
                self._add(found, MEMBERS, host, line, self._of_a_member(host, found))
            stage = CONTROL_PLANES if host.facts["runs_api_server"] else WORKERS
            update = self._of_a_host(host, line, found)
            if update.components or update.programs:
                self._add(found, stage, host, line, update)
            elif host.name not in found.stages[MEMBERS]:
                found.outcomes[host.name] = Outcome(UNCHANGED, summary=f"it runs {self._version}")
        if fit:
            self._plan_to_share(found, fit[0][0])
        return found

    # The checks

    def _against_its_health(self) -> Iterator[str]:
        lineup, audit = self._lineup, f"Look with {playbook_command('audit')}"
        if not lineup.cluster:
            return
        for host in (it for it in lineup.control_planes if "cluster" not in it.facts and not it.is_blank):
            yield f"The control plane {host.name} does not serve. {audit}"
        if unwell := [it["name"] or it["id"] for it in lineup.members if not it["healthy"] or it["is_learner"]]:
            yield f"etcd's member {', '.join(unwell)} is no healthy voter. {audit}"
        if lineup.etcd and lineup.etcd["alarms"]:
            yield f"etcd has an alarm. {audit}"
        for line in (it for it in lineup.lines if it.host and it.host.selected and it.node and it.runs_node):
            if line.node and not line.node["is_live"] and self._has_old_kubelet(line):
                yield f"The kubelet of {line.subject} does not report. Mend it, or leave the host out."

    def _against_the_versions(self) -> Iterator[str]:
        servers, lineup = self._running(API_SERVER), self._lineup
        if not (lineup.cluster and servers):
            return
        if self._new < max(servers):
            yield f"An API server runs {releases.in_words(max(servers))}, and no upgrade goes back."
        elif self._new[1] > min(servers)[1] + 1:
            oldest = min(servers)
            yield f"An API server runs {releases.in_words(oldest)}. First upgrade to 1.{oldest[1] + 1}."
        for node in (it for it in lineup.nodes if releases.of(it["version"])):
            if self._new[1] - releases.of(node["version"])[1] > versions.KUBELET_LAG:
                yield f"Node {node['name']} has the kubelet {node['version']}, too old for {self._version}. Upgrade it."
        lagging = [it.name for it in self._control_planes if not it.selected and self._lags(it)]
        if lagging and any(it.selected and not it.is_control_plane for it in lineup.hosts):
            yield f"No kubelet may be newer than an API server, and the run leaves out {', '.join(lagging)}."
        gates = lineup.cluster["configuration"].get("featureGates") or {}
        for minor, names in releases.DROPPED_KUBEADM_GATES.items():
            for name in (it for it in names if it in gates and minor <= self._new[1]):
                yield f"kubeadm {self._version} no longer has the feature gate {name}. Take it out with reconfigure."
        if any(map(self._moves_its_member, self._control_planes)) and self._etcd[:2] > self._oldest_member[:2]:
            yield from filter(None, [releases.against_etcd(self._etcd, self._members)])

    # What each host is to do

    def _of_a_member(self, host: Host, found: Updates) -> Update:
        programs = self._programs(host)
        others = (it for it in self._control_planes if it is not host and it.name not in found.stages[MEMBERS])
        is_last = all(self._release(it, ETCD)[:2] >= self._etcd[:2] for it in others)
        goes_on = self._etcd[:2] > self._release(host, ETCD)[:2]
        point = f"once its member runs etcd {releases.in_words(self._etcd[:2])}, no member can run an earlier one"
        return Update(
            [ETCD],
            {},
            programs={name: it for name, it in programs.items() if name == KUBEADM},
            etcd_versions=self._members,
            etcd_urls=[str(url) for it in self._lineup.members for url in it["client_urls"][:1]],
            point_of_no_return=point if is_last and goes_on else "",
        )

    def _of_a_host(self, host: Host, line: Line, found: Updates) -> Update:
        programs = self._programs(host)
        if host.name in found.stages[MEMBERS]:
            programs.pop(KUBEADM, None)
        # The new kubeadm writes the manifests, and the kubelet's files.
        components = [*API_COMPONENTS] if host.facts["runs_api_server"] and self._lags(host) else []
        components = [it for it in components if it in host.facts["tags"]]
        components += [KUBELET] * (KUBELET in programs or self._has_old_kubelet(line))
        is_first = API_SERVER in components and not found.stages[CONTROL_PLANES]
        is_first = is_first and all(it[:2] < self._new[:2] for it in self._running(API_SERVER))
        point = f"the first API server of {releases.in_words(self._new[:2])} may store what earlier ones cannot read"
        return Update(components, {}, programs=programs, point_of_no_return=point if is_first else "")

    def _add(self, found: Updates, stage: str, host: Host, line: Line, update: Update) -> None:
        tasks = host.settings["install_tasks"]
        update = replace(update, version=self._version, by_tasks=bool(tasks))
        case = _updates.case_for(UPGRADE, host, line, self._lineup, self._looked[host.name], update)
        # The user's checks are for a host that has the new version.
        case = replace(case, install_tasks=tasks, verify_tasks="" if stage == MEMBERS else case.verify_tasks)
        found.stages[stage][host.name] = replace(case, planned="; ".join(self._in_words(case)))
        warnings = _updates.pauses(host, line, self._lineup, update)
        if update.point_of_no_return:
            warnings.append(f"A point of no return: {update.point_of_no_return}. The run itself backs up before it.")
        if update.point_of_no_return and self._lineup.has_external_etcd:
            warnings.append("etcd is external, so the backup lacks its data. Save that first, with etcd_snapshot.")
        found.warnings[host.name] += [it for it in warnings if it not in found.warnings[host.name]]

    def _in_words(self, case: Case) -> Iterator[str]:
        assert case.update
        update = case.update
        if update.point_of_no_return:
            yield f"back up, since {update.point_of_no_return}"
        if update.drains:
            yield f"drain Node {case.attempt.node_name}"
        if update.programs:
            yield f"install {', '.join(update.programs)} {self._version}"
        if ETCD in update.components:
            wanted = releases.in_words(self._etcd) if len(self._etcd) > 2 else "kubeadm's choice, if that is newer"
            yield f"move etcd to {wanted}"
        elif update.components:
            yield f"run {', '.join(update.components)} at {self._version}"

    def _plan_to_share(self, found: Updates, first: Host) -> None:
        found.warnings[first.name] += [*self._looked[first.name].warnings, *self._unknown()]
        cluster = self._lineup.cluster
        if not (cluster and self._known) or any(self._lags(it) and not it.selected for it in self._control_planes):
            return
        tags = (cluster["configuration"].get("kubernetesVersion"), self._control_planes[0].facts["proxy_tag"])
        is_behind = any(releases.of(str(it)) not in ((), self._new) for it in tags)
        if is_behind or not self._known[0].is_stored or any(map(self._lags, self._control_planes)):
            found.shared = self._known[0].configuration
            found.sharing = f"upgrade kubeadm's addons, and store {self._version} in its ConfigMaps"

    def _unknown(self) -> Iterator[str]:
        yield from versions.unknown({"Kubernetes": self._version})
        if self._new[1] > releases.FULLY_KNOWN:
            yield f"Not all flags and gates are known that {self._version} has dropped. One of them reverts its host."

    # What runs now

    @property
    def _etcd(self) -> Release:
        """To which the members are to go. Until a host has the new kubeadm, only its minor release may be known."""
        tags = (tag for it in self._known for tag in (it.etcd_tag or it.examined.default_etcd,) if tag)
        return releases.of(tag) if (tag := next(tags, "")) else releases.default_etcd(self._new)

    @property
    def _oldest_member(self) -> Release:
        return min(map(releases.of, self._members), default=())

    def _moves_its_member(self, host: Host) -> bool:
        own = self._release(host, ETCD)
        if not (host.selected and own and self._known and self._known[0].upgrades_etcd):
            return False
        return self._etcd > own if len(self._etcd) != 2 else self._etcd >= own[:2]

    def _programs(self, host: Host) -> dict[str, str]:
        return {name: it for name, it in self._looked[host.name].examined.programs.items() if it != self._version}

    def _has_old_kubelet(self, line: Line) -> bool:
        return bool(line.node) and releases.of(line.node["version"] if line.node else "") != self._new

    def _lags(self, host: Host) -> bool:
        return any(self._release(host, it) != self._new for it in API_COMPONENTS if it in host.facts["tags"])

    def _running(self, component: str) -> Sequence[Release]:
        return [*filter(None, (self._release(it, component) for it in self._control_planes))]

    def _release(self, host: Host, component: str) -> Release:
        return releases.of(host.facts.get("tags", {}).get(component, ""))
