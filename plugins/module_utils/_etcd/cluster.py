"""One cluster, reached through whichever of its voters answers."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Callable, Protocol, TypeVar, runtime_checkable

from .._errors import Failure, Pending, Refusal
from .client import READ_TIMEOUT, Client
from .model import Member, Status
from .rpc import Expired, Interrupted, Transport, Unusable
from .urls import CLIENT_PORT, normalise_url

T = TypeVar("T")
U = TypeVar("U")


@runtime_checkable
class ReadsPages(Protocol):
    def page(self, url: str, path: str, timeout: float) -> str: ...


class Cluster:
    """Starts from `endpoints`, and learns the other voters' addresses from the member list.

    `guesses` are tried last, and only until a member list has been seen.
    """

    def __init__(self, transport: Transport, endpoints: Sequence[str], guesses: Sequence[str] = ()) -> None:
        self._transport = transport
        self._endpoints = list(endpoints)
        self._guesses = list(guesses)
        self._voters: dict[str, Member] = {}  # by advertised client URL
        self._statuses: dict[str, Status] = {}  # by URL, until a request to it fails
        self._failed: set[str] = set()
        self._avoided: str | None = None
        self._id: str | None = None

    def cluster_id(self) -> str:
        return self._id or self.ask(Client.status).cluster_id

    def members(self) -> list[Member]:
        """The current members. To return at all proves that there is quorum."""
        return self._learn(self.ask(Client.members))

    def last_known_members(self) -> list[Member]:
        """The members as some voter has them, with or without quorum."""
        return self._learn(self.ask(Client.local_members))

    def voter(self) -> Client:
        """A voter that is part of a quorum right now: the one to send a change to."""

        def proven(client: Client) -> Client:
            client.prove_quorum()
            return client

        return self.ask(proven)

    def avoid(self, member: Member) -> None:
        """From now on, ask this member only when no other voter answers."""
        self._avoided = member.id

    def ask(self, question: Callable[[Client], T]) -> T:
        """Put a question that changes nothing to each voter in turn, until one answers."""
        problems = {} if self._id else self._greet()
        while untried := [url for url in self._urls_best_first() if url not in problems]:
            url = untried[0]
            try:
                answer = question(self._voter_at(url))
            except (Pending, Unusable) as problem:
                problems[url] = problem
                self._note_failure(url)
            else:
                self._failed.discard(url)
                return answer
        raise self._no_answer(problems)

    def reach(self, member: Member) -> tuple[Client, Status]:
        """The member's own status, fresh, from a process that proves to be that member."""
        known = [url for url, status in self._statuses.copy().items() if status.member_id == member.id]
        problems = []
        for url in dict.fromkeys([*known, *_dialable(member)]):
            try:
                status = self._status_at(url)
            except (Pending, Unusable) as problem:
                problems.append(str(problem))
                continue
            if status.member_id == member.id:
                return Client(self._transport, url), status
            problems.append(f"{url}: another member, {status.member_id}, answers there")
        raise Pending("; ".join(problems) or "it has never started, or advertises no HTTP client URL")

    def page(self, url: str, path: str) -> str:
        """One of the plain HTTP pages on a member's client URL, such as /metrics."""
        if not isinstance(self._transport, ReadsPages):
            raise Unusable(f"{url}: this transport cannot read {path}")
        return self._transport.page(url, path, READ_TIMEOUT)

    def _greet(self) -> dict[str, Failure]:
        """Ask all the given endpoints who they are, lest their order decide which cluster is changed."""

        def greet(url: str) -> Status | Failure:
            try:
                return Client(self._transport, url).status()
            except (Pending, Unusable) as problem:
                return problem

        answers = dict(zip(self._endpoints, in_parallel(greet, self._endpoints)))
        statuses = {url: answer for url, answer in answers.items() if isinstance(answer, Status)}
        if len({status.cluster_id for status in statuses.values()}) > 1:
            found = ", ".join(f"{url} is in {status.cluster_id}" for url, status in statuses.items())
            raise Refusal(f"The endpoints belong to different etcd clusters: {found}.")
        self._statuses = statuses
        self._id = next((status.cluster_id for status in statuses.values()), None)
        problems = {url: answer for url, answer in answers.items() if isinstance(answer, Failure)}
        self._failed.update(problems)
        return problems

    def _urls_best_first(self) -> list[str]:
        def rank(url: str) -> tuple[bool, bool]:
            status, voter = self._statuses.get(url), self._voters.get(url)
            member_id = status.member_id if status else voter.id if voter else ""
            return member_id == self._avoided, url in self._failed

        return sorted(dict.fromkeys([*self._endpoints, *self._voters, *self._guesses]), key=rank)

    def _voter_at(self, url: str) -> Client:
        status = self._statuses.get(url) or self._status_at(url)
        if status.is_learner:
            raise Unusable(f"{url}: it is a learner, and only a voter can serve as an endpoint")
        return Client(self._transport, url)

    def _status_at(self, url: str) -> Status:
        self._statuses.pop(url, None)
        status = Client(self._transport, url).status()
        self._id = self._id or status.cluster_id
        if status.cluster_id != self._id:
            raise Unusable(f"{url}: it belongs to another cluster, {status.cluster_id}, not to {self._id}")
        self._statuses[url] = status
        return status

    def _note_failure(self, url: str) -> None:
        self._failed.add(url)
        status = self._statuses.pop(url, None)
        if status and not status.is_learner and not self._voters:
            # A voter that is cut off from the quorum still knows where the others are.
            with suppress(Failure):
                self._learn(Client(self._transport, url).local_members())

    def _learn(self, members: list[Member]) -> list[Member]:
        self._voters = {url: member for member in members if not member.is_learner for url in _dialable(member)}
        self._guesses = []
        return members

    def _no_answer(self, problems: dict[str, Failure]) -> Failure:
        found = "; ".join(
            f"{self._voters[url].name} at {problem}" if url in self._voters else str(problem)
            for url, problem in problems.items()
        )
        is_expired = any(isinstance(problem, Expired) for problem in problems.values())
        if is_expired or all(isinstance(problem, Unusable) for problem in problems.values()):
            return Failure(f"No etcd endpoint can be used: {found}.")
        if any(isinstance(problem, Interrupted) for problem in problems.values()):
            return Pending(f"{found}.")
        if self._voters:
            return Pending(
                f"etcd has no quorum that can be reached from here ({found}). Start the voters that are down."
            )
        return Pending(f"no etcd voter answers ({found}).")


def in_parallel(function: Callable[[T], U], items: Sequence[T]) -> list[U]:
    with ThreadPoolExecutor(max_workers=len(items) or 1) as pool:
        return list(pool.map(function, items))


def _dialable(member: Member) -> list[str]:
    urls = []
    for url in member.client_urls:
        with suppress(Failure):
            urls.append(normalise_url(url, CLIENT_PORT))
    return urls
