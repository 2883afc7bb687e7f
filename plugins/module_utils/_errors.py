"""The failures that library code raises and a module reports."""

from __future__ import annotations


class Failure(Exception):
    """Says what was found and what to do next, in words for the operator."""


class Refusal(Failure):
    """A rule forbids the request, and nothing was changed."""


class Pending(Failure):
    """Not yet, or not known: a timeout, a lost reply, a state that may pass. Look again."""


class HelperLeft(Failure):
    """The control plane on which a step runs has been taken out of the cluster. Another can repeat the step."""
