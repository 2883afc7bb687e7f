"""A few keys of our own in etcd, read linearizably and changed by compare-and-swap."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from types import MappingProxyType

from .._errors import Failure
from .cluster import Cluster
from .rpc import NO_SPACE, Rejected


class OutOfSpace(Failure):
    """Nothing can be put, though keys can still be read and deleted."""


class Store:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster

    def get(self, key: str) -> str | None:
        return self._cluster.ask(lambda voter: voter.get(key))

    def keys(self, prefix: str, limit: int) -> list[str]:
        """The first `limit` keys that start with `prefix`, in order. A limit of 0 means all."""
        return self._cluster.ask(lambda voter: voter.keys(prefix, limit))

    def items(self, prefix: str, *, needs_quorum: bool = True) -> dict[str, str]:
        """The keys that start with `prefix`, at one moment. Without quorum, that moment may be long past."""
        return self._cluster.ask(lambda voter: voter.items(prefix, needs_quorum=needs_quorum))

    def transact(
        self,
        expect: Mapping[str, str | None],
        put: Mapping[str, str] = MappingProxyType({}),
        delete: Sequence[str] = (),
        ttl: int = 0,
    ) -> bool:
        """Apply `put` and `delete` if each key in `expect` has that value, where None is "absent".

        With `ttl`, what is put goes again after that many seconds.
        The request is sent once. After Pending it may have been applied, or may be yet: read before deciding.
        """
        try:
            return self._cluster.voter().transact(expect, put, delete, ttl)
        except Rejected as rejected:
            if rejected.reason != NO_SPACE:
                raise
            raise OutOfSpace(
                "etcd is out of space (alarm NOSPACE) and takes no writes. "
                "Compact and defragment it, then run 'etcdctl alarm disarm'."
            ) from rejected
