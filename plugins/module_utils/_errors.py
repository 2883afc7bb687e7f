"""The failures that library code raises and a module reports."""

from __future__ import annotations


class Failure(Exception):
    """Says what was found and what to do next, in words for the operator."""


class Refusal(Failure):
    """A rule forbids the request, and nothing was changed."""


class Pending(Failure):
    """Not yet, or not known: a timeout, a lost reply, a state that may pass. Look again."""

    def __init__(self, state: str, advice: str = "") -> None:
        """The advice is for when the wait has failed."""
        super().__init__(f"{state} {advice}".strip())
        self.state, self.advice = state, advice


class UnusableHelper(Failure):
    """The control plane on which a step runs cannot act for the cluster, or has left it. Another may take the step."""
