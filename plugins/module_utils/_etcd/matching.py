"""The rules for which member is meant. An ambiguous match is refused."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from .._errors import Failure, Refusal
from .._redaction import shown
from .model import Member, normalise_id
from .urls import PEER_PORT, normalise_url

# etcd parses --initial-cluster as a query string.
_FITS_INITIAL_CLUSTER = re.compile(r"[^\s,=&;+%]+")


@dataclass(frozen=True)
class Selector:
    id: str | None = None
    peer_urls: tuple[str, ...] = ()
    name: str | None = None

    @classmethod
    def parse(cls, id: str | None, peer_urls: Sequence[str] | None, name: str | None) -> Selector:
        for option, value in (("id", id), ("peer_urls", peer_urls), ("name", name)):
            if value is not None and not value:
                raise Failure(f"{option} is empty. Give it a value, or leave it out.")
        urls = tuple(dict.fromkeys(normalise_url(url, PEER_PORT) for url in peer_urls or ()))
        return cls(normalise_id(id) if id else None, urls, name)

    def __str__(self) -> str:
        parts = (("id", self.id), ("peer_urls", ", ".join(self.peer_urls)), ("name", self.name))
        return " and ".join(f"{option} {shown(value)}" for option, value in parts if value)


def select(members: Sequence[Member], selector: Selector) -> Member | None:
    """The member that any part of the selector points at, provided that it is the only one and all parts agree."""
    matches = [member for member in members if _points_at(selector, member)]
    if len(matches) > 1:
        raise Refusal(f"More than one etcd member matches {selector}: {describe(matches)}. Select one, by its id.")
    if matches and not _agrees_with(selector, matches[0]):
        raise Refusal(
            f"The etcd member {matches[0]} matches only part of {selector}. "
            "Correct the options or, if that member is stale, remove it by its id."
        )
    return matches[0] if matches else None


def might_be_meant(members: Sequence[Member], selector: Selector) -> list[Member]:
    """The members that a name alone can neither select nor rule out, since they have none yet."""
    return [] if selector.id or selector.peer_urls else [member for member in members if not member.name]


def check_newcomer(selector: Selector) -> None:
    if selector.id:
        raise Failure("id cannot be used with state=present: etcd chooses the ID of a new member.")
    if selector.name and not _FITS_INITIAL_CLUSTER.fullmatch(selector.name):
        raise Failure(f"The name '{selector.name}' cannot stand in --initial-cluster: it has a space or one of ,=&;+%")
    for url in selector.peer_urls:
        if "//0.0.0.0:" in url or "//[::]:" in url:
            raise Failure(f"{url} is an address to listen on. peer_urls needs one that the other members can reach.")


def initial_cluster(members: Sequence[Member], newcomer: Member, name: str | None) -> str:
    """The newcomer's --initial-cluster.

    etcd finds its own entry by name, and needs of the other names only that they differ. So an ID stands in for one
    that is missing, shared or unfit.
    """
    names = {member: member.name for member in members} | {newcomer: name or newcomer.name}
    uses = Counter(names.values())
    entries = []
    for member, label in names.items():
        usable = _FITS_INITIAL_CLUSTER.fullmatch(label) and (member == newcomer or uses[label] == 1)
        urls = member.registered_peer_urls or member.peer_urls
        entries += [f"{label if usable else member.id or 'new'}={url}" for url in urls]
    return ",".join(sorted(entries))


def describe(members: Sequence[Member]) -> str:
    return ", ".join(map(str, members))


def _points_at(selector: Selector, member: Member) -> bool:
    return (
        selector.id == member.id
        or selector.name == member.name
        or not set(selector.peer_urls).isdisjoint(member.peer_urls)
    )


def _agrees_with(selector: Selector, member: Member) -> bool:
    return (
        selector.id in (None, member.id)
        and (selector.name in (None, member.name) or not member.name)
        and set(selector.peer_urls) <= set(member.peer_urls)
    )
