"""Which disruption budgets have a say in a Pod's eviction."""

from __future__ import annotations

from .api import Api, Object
from .resources import has_finished, is_ending, name_of, satisfies


class Budgets:
    def __init__(self, api: Api) -> None:
        self._all = api.list("/apis/policy/v1/poddisruptionbudgets")

    def of(self, pod: Object) -> list[Object]:
        """The API server asks none of them about a Pod that does not run."""
        if has_finished(pod) or is_ending(pod) or pod.get("status", {}).get("phase") == "Pending":
            return []
        return [budget for budget in self._all if _covers(budget, pod)]

    def holding(self, pod: Object) -> list[str]:
        spent = (budget for budget in self.of(pod) if not budget.get("status", {}).get("disruptionsAllowed"))
        return [f"held by the disruption budget {name_of(budget)}" for budget in spent]


def _covers(budget: Object, pod: Object) -> bool:
    selector = budget["spec"].get("selector")
    if selector is None or budget["metadata"]["namespace"] != pod["metadata"]["namespace"]:
        return False
    labels = pod["metadata"].get("labels", {})
    has_labels = selector.get("matchLabels", {}).items() <= labels.items()
    return has_labels and all(satisfies(labels, rule) for rule in selector.get("matchExpressions", []))
