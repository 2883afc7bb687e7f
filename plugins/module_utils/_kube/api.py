"""The Kubernetes API as REST paths and plain dicts.

Each call is one try. It raises Pending where the result is unknown or may pass, and Failure where trying again is
of no use. Nothing counts as absent unless the API server said so of that very object.
"""

from __future__ import annotations

import builtins
import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode

from .._errors import Failure, Pending
from .transport import Rejection, Transport

Object = dict[str, Any]

PAGE_SIZE = 500

_CONFLICTS = {"AlreadyExists", "Conflict"}
_FINAL = {"BadRequest", "Forbidden", "Invalid", "MethodNotAllowed", "RequestEntityTooLarge", "Unauthorized"}

# The parts of a server's message that cannot hold a value from the request's body.
_HARMLESS = re.compile(
    r'(User "[^"]*" cannot \w+ resource "[\w/]+")'
    r'|^(namespaces "[a-z0-9-]+" not found)'
    r'|^(?:The )?[\w.]+ "[^"]*" is invalid: (?:\[|\n\* )?([\w.]+)'  # The first field at fault.
)


class Conflict(Pending):
    """The object is not the one, or not in the state, that the request expected."""


class _Absent(Conflict):
    """The API server's own word that the object does not exist."""


class Api:
    def __init__(self, transport: Transport, page_size: int = PAGE_SIZE) -> None:
        self._transport = transport
        self._page_size = page_size

    def get(self, path: str) -> Object | None:
        try:
            return self._call("GET", path)
        except _Absent:
            return None

    def list(self, path: str, *, labels: str = "", fields: str = "") -> builtins.list[Object]:
        """Every item, from one consistent snapshot, or an error."""
        return [*self.each(path, labels=labels, fields=fields)]

    def each(self, path: str, *, labels: str = "", fields: str = "") -> Iterator[Object]:
        """The same, with no more than a page in memory. The error may come after some of the items."""
        query = {"labelSelector": labels, "fieldSelector": fields, "limit": str(self._page_size)}
        while True:
            page = self._call("GET", path, query=query)
            if "items" not in page or "metadata" not in page:
                raise Pending(f"GET {path} was answered with something other than a list.")
            yield from page.pop("items") or []
            query["continue"] = page["metadata"].get("continue", "")
            if not query["continue"]:
                return

    def create(self, collection_path: str, body: Object) -> Object:
        return self._call("POST", collection_path, body)

    def replace(self, path: str, body: Object) -> Object:
        """A compare-and-swap if the body has a resourceVersion. An object that has vanished is a Conflict too."""
        return self._call("PUT", path, body)

    def delete(self, path: str, *, uid: str, version: str = "", grace_seconds: int | None = None) -> bool:
        """Ask for the deletion, which a finalizer may delay. False if already absent; Conflict for another UID."""
        if not uid:
            raise Failure(f"Will not delete {path} without knowing its UID.")
        options: Object = {"apiVersion": "v1", "kind": "DeleteOptions", "preconditions": {"uid": uid}}
        if version:
            options["preconditions"]["resourceVersion"] = version
        if grace_seconds is not None:
            options["gracePeriodSeconds"] = grace_seconds
        try:
            self._call("DELETE", path, options)
        except _Absent:
            return False
        return True

    def ready(self, only_check: str = "") -> None:
        try:
            answer = self._transport.send("GET", f"/readyz/{only_check}".rstrip("/"), None)
        except Rejection as rejection:
            # Even a 403 may pass: a server that is starting has not yet read its RBAC rules.
            checks = ", ".join(re.findall(r"\[-\](\S+) failed", rejection.message))
            detail = f"these checks fail: {checks}" if checks else rejection.message
            raise Pending(f"The API server is not ready: {detail}") from None
        if answer.strip() != b"ok":
            raise Pending("GET /readyz was answered, but not as an API server would.")

    def _call(self, method: str, path: str, body: Object | None = None, query: dict[str, str] | None = None) -> Object:
        parameters = urlencode({key: value for key, value in (query or {}).items() if value})
        target = f"{path}?{parameters}" if parameters else path
        try:
            answer = self._transport.send(method, target, None if body is None else json.dumps(body).encode())
        except Rejection as rejection:
            raise _interpret(method, path, rejection) from None
        try:
            parsed = json.loads(answer)
        except ValueError:
            parsed = None
        if not isinstance(parsed, dict):
            raise Pending(f"{method} {path} was answered, but not as an API server would.")
        return parsed


def _interpret(method: str, path: str, rejection: Rejection) -> Failure:
    detail = rejection.message
    if method in ("POST", "PUT"):
        harmless = _HARMLESS.search(detail)
        detail = "".join(harmless.groups("")) if harmless else ""
    text = f"{method} {path} failed ({rejection.reason or 'no reason given'})" + (f": {detail}" if detail else ".")
    if rejection.reason == "NotFound" and _says_absent(path, rejection.message):
        return _Absent(text)
    if rejection.reason in _CONFLICTS:
        return Conflict(text)
    return Failure(text) if rejection.reason in _FINAL else Pending(text)


def _says_absent(path: str, message: str) -> bool:
    """A load balancer, or a server that does not serve the resource, also says 404, but does not name the object."""
    collection, _, name = path.rpartition("/")
    resource = collection.rpartition("/")[2]
    return bool(re.fullmatch(rf'{re.escape(resource)}(\.[a-z0-9.-]+)? "{re.escape(name)}" not found', message))
