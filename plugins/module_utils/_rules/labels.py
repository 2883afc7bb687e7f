"""Which labels and taints a Node is to have: those of its host's variables, beside everyone else's."""

from __future__ import annotations

import copy
from dataclasses import dataclass, replace
from typing import Any, Optional

Node = dict[str, Any]
Taint = dict[str, str]  # key, effect and, unless it is empty, value
Change = tuple[str, str]  # a verb, and the rest of the sentence

OUR_PREFIX = "cleanjoin.k8s/"
# These annotations list what came from the variables. Nothing else is removed, but for kubeadm's default taint.
OUR_LABELS, OUR_TAINTS = f"{OUR_PREFIX}labels", f"{OUR_PREFIX}taints"
CONTROL_PLANE = "node-role.kubernetes.io/control-plane"
NO_EXECUTE = "NoExecute"
EFFECTS = ("NoSchedule", "PreferNoSchedule", NO_EXECUTE)
SET, REMOVE, TAKE_OVER, FORGET = "set", "remove", "take over", "forget"

_DEFAULT_TAINT = f"{CONTROL_PLANE}:NoSchedule"
_KUBELETS_LABELS = (
    *("kubernetes.io/hostname", "kubernetes.io/os", "kubernetes.io/arch"),
    *("beta.kubernetes.io/os", "beta.kubernetes.io/arch"),
)


@dataclass(frozen=True)
class Wanted:
    """None is a variable that is unset. An empty one still takes away what was ours."""

    labels: Optional[dict[str, str]] = None
    taints: Optional[list[Taint]] = None

    def without_evictions_from(self, node: Node) -> Wanted:
        if not self.taints:
            return self
        present = [*map(_spelled, node["spec"].get("taints") or ())]
        return replace(self, taints=[it for it in self.taints if it["effect"] != NO_EXECUTE or _spelled(it) in present])


def keeper_of_label(key: str) -> str:
    """Who alone may set and remove it, if anyone."""
    if key.startswith(OUR_PREFIX):
        return "cleanjoin.k8s"
    return "kubeadm" if key == CONTROL_PLANE else "the kubelet" if key in _KUBELETS_LABELS else ""


def keeper_of_taint(key: str) -> str:
    if key.startswith(OUR_PREFIX):
        return "cleanjoin.k8s"
    return "Kubernetes" if key.startswith("node.kubernetes.io/") else ""


def identity(taint: Taint) -> str:
    """A Node may have one key with several effects."""
    return f"{taint['key']}:{taint['effect']}"


def merged(node: Node, wanted: Wanted) -> tuple[Node, list[Change]]:
    """A copy as it should be. With no changes, there is nothing to write."""
    node, changes = copy.deepcopy(node), []
    if wanted.labels is not None:
        changes += _merge_labels(node, wanted.labels)
    if wanted.taints is not None:
        changes += _merge_taints(node, wanted.taints)
    return node, changes


def _merge_labels(node: Node, wanted: dict[str, str]) -> list[Change]:
    labels, changes = node["metadata"].setdefault("labels", {}), []
    ours = [key for key in _swap_list(node, OUR_LABELS, [*wanted]) if not keeper_of_label(key)]
    for key, value in wanted.items():
        if labels.get(key) != value or key not in ours:
            changes.append((TAKE_OVER if labels.get(key) == value else SET, f"the label {key}={value}"))
        labels[key] = value
    for key in (it for it in ours if it not in wanted):
        changes.append((FORGET if labels.pop(key, None) is None else REMOVE, f"the label {key}"))
    return changes


def _merge_taints(node: Node, taints: list[Taint]) -> list[Change]:
    present = {identity(it): it for it in node["spec"].get("taints") or ()}
    wanted, changes = {identity(it): it for it in taints}, []
    ours = [name for name in _swap_list(node, OUR_TAINTS, [*wanted]) if not keeper_of_taint(name)]
    for name, taint in wanted.items():
        if name not in present or _spelled(present[name]) != _spelled(taint):
            present[name] = dict(taint)
            effect = ", which evicts the Pods that do not tolerate it" if taint["effect"] == NO_EXECUTE else ""
            changes.append((SET, f"the taint {_spelled(taint)}{effect}"))
        elif name not in ours:
            changes.append((TAKE_OVER, f"the taint {_spelled(taint)}"))
    if CONTROL_PLANE in node["metadata"].get("labels", {}) and _DEFAULT_TAINT in present.keys() - ours:
        ours.append(_DEFAULT_TAINT)
    for name in (it for it in ours if it not in wanted):
        changes.append((REMOVE if present.pop(name, None) else FORGET, f"the taint {name}"))
    node["spec"]["taints"] = [*present.values()]
    return changes


def _swap_list(node: Node, annotation: str, names: list[str]) -> list[str]:
    """Returns those that it had."""
    annotations = node["metadata"].setdefault("annotations", {})
    before = annotations.pop(annotation, "").split(",")
    if names:
        annotations[annotation] = ",".join(sorted(names))
    return sorted(set(filter(None, before)))


def _spelled(taint: Taint) -> str:
    return f"{taint['key']}={taint['value']}:{taint['effect']}" if taint.get("value") else identity(taint)
