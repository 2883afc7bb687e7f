"""A few keys of our own in one Secret, for a cluster whose datastore is not ours to write to.

The Secret exists only while it has a key. Its resourceVersion makes each change a compare-and-swap.
"""

from __future__ import annotations

import base64
import json
import threading
import time
from collections.abc import Mapping, Sequence
from types import MappingProxyType

from .._errors import Refusal
from .._waiting import Deadline
from .api import Api, Conflict, Object, unless_a_webhook_is_down
from .resources import SECRETS

NAME = "cleanjoin-attempts"
_PATIENCE = 10
# Workers share a module, and would mostly be in each other's way.
_ONE_AT_A_TIME = threading.Lock()

Entries = dict[str, tuple[str, float]]  # each key's value, and when it runs out, or 0


class Store:
    def __init__(self, api: Api) -> None:
        self._api = api

    def get(self, key: str) -> str | None:
        return self.items(key).get(key)

    def items(self, prefix: str) -> dict[str, str]:
        return {key: value for key, (value, _) in self._read()[1].items() if key.startswith(prefix)}

    def transact(
        self,
        expect: Mapping[str, str | None],
        put: Mapping[str, str] = MappingProxyType({}),
        delete: Sequence[str] = (),
        ttl: int = 0,
    ) -> bool:
        """As that of etcd's store, except that `ttl` runs by the clock of whoever reads."""
        with _ONE_AT_A_TIME:
            deadline = Deadline(_PATIENCE)
            while True:
                secret, entries = self._read()
                if any(entries.get(key, (None,))[0] != value for key, value in expect.items()):
                    return False
                new = {key: (value, ttl and time.time() + ttl) for key, value in put.items()}
                try:
                    self._write(secret, {key: it for key, it in {**entries, **new}.items() if key not in delete})
                except Conflict:  # It is certain that nothing was written.
                    if not deadline.remaining:
                        raise
                else:
                    return True

    def _read(self) -> tuple[Object | None, Entries]:
        secret = self._api.get(f"{SECRETS}/{NAME}")
        try:
            stored = json.loads(base64.b64decode(secret["data"]["keys"])) if secret else {}
            return secret, {key: (value, end) for key, (value, end) in stored.items() if not 0 < end <= time.time()}
        except (KeyError, ValueError, TypeError, AttributeError) as error:
            raise Refusal(f"The Secret kube-system/{NAME} is damaged, or is not ours.") from error

    def _write(self, secret: Object | None, entries: Entries) -> None:
        data = {"keys": base64.b64encode(json.dumps(entries).encode()).decode()}
        if secret and entries:
            self._api.replace(f"{SECRETS}/{NAME}", {**secret, "data": data})
        elif entries:
            new = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": NAME}, "data": data}
            unless_a_webhook_is_down(lambda: self._api.create(SECRETS, new))
        elif secret:
            uid, version = secret["metadata"]["uid"], secret["metadata"]["resourceVersion"]
            if not self._api.delete(f"{SECRETS}/{NAME}", uid=uid, version=version, secret=secret):
                raise Conflict("It has gone meanwhile.")
