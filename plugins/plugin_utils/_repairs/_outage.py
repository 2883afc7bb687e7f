"""Whether a cluster whose API answers is down all the same, since no Pod can start in it. No I/O."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .._outcome import playbook_command
from ._finding import Finding
from ._lineup import Item, Lineup

_LONGEST_SILENCE = 30  # Twice a leader's Lease.
_DUTIES = {
    "kube-controller-manager": ("no_controller_manager", "no Pod is replaced, and no host can join"),
    "kube-scheduler": ("no_scheduler", "no new Pod starts"),
}


def faults(lineup: Lineup) -> Iterator[Finding]:
    again = f"mend what the warnings name, then: {playbook_command('audit')}"
    for name in leaderless(lineup):
        if not answers_somewhere(name, lineup):
            kind, effect = _DUTIES[name]
            yield Finding(kind, "cluster", f"No control plane has a working {name}, so {effect}.", again)
    live = [node for node in lineup.nodes if node["is_live"]]
    if live and all(node["ready"] == "False" and not (lacks_network(node) or _is_starting(node)) for node in live):
        yield Finding("no_ready_node", "cluster", "No Node is Ready, so no new Pod starts.", again)


def leaderless(lineup: Lineup) -> list[str]:
    """Each control plane judges the Lease by its own clock, and one that is content is enough."""
    views = [host.facts["leaders"] for host in lineup.control_planes if "leaders" in host.facts]
    held = {name for view in views for name, age in view.items() if age <= _LONGEST_SILENCE}
    return [name for name in _DUTIES if views and name not in held]


def answers_somewhere(name: str, lineup: Lineup) -> bool:
    components = (host.facts.get("components", {}).get(name) for host in lineup.control_planes)
    return any(component and not component["problem"] for component in components)


def lacks_network(node: Item) -> bool:
    """As every new cluster does, until its operator installs a network plugin."""
    return "NetworkReady=false" in node["reason"]


def _is_starting(node: Item) -> bool:
    return bool(re.search("may not have completed yet|has yet to be successful|not yet initialized", node["reason"]))
