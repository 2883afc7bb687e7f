"""Take an entry out of the snap's own list of its control planes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Callable

from ..._errors import Pending, Refusal
from ..._etcd.model import Member
from ..._kube.api import Api
from ..._kube.resources import NODES
from ..base import Entry
from . import command


def forget(find: Callable[[], Entry | None], api: Api, members: Callable[[], Sequence[Member]], timeout: int) -> bool:
    """Whether there was one. The snap removes by name alone, so nothing else may have that name any more."""
    entry = find()
    if not entry:
        return False
    if api.get(f"{NODES}/{entry.name}") or any(member.name == entry.name for member in members()):
        raise Refusal(f"`k8s remove-node` would also take away the Node or the etcd member {entry.name}.")
    command.remove(entry.name, timeout)
    if find():
        raise Pending(f"`k8s status` still lists {entry.name}. The log of k8sd says why.")
    return True
