"""The Kubernetes API as REST paths and plain dicts.

No call waits. It raises Pending where the result is unknown or may pass, and Failure where trying again is
of no use. Nothing counts as absent unless the API server said so of that very object.
"""

from __future__ import annotations

import builtins
import json
import re
from collections.abc import Iterator
from typing import Any, Callable, TypeVar
from urllib.parse import urlencode

from .._errors import Failure, Pending
from .._redaction import redact, without_content
from .._waiting import Deadline
from .transport import Rejection, Transport

Object = dict[str, Any]
T = TypeVar("T")

PAGE_SIZE = 500

_CONFLICTS = {"AlreadyExists", "Conflict"}
_FINAL = {"BadRequest", "Forbidden", "Invalid", "MethodNotAllowed", "RequestEntityTooLarge", "Unauthorized"}
_LONGEST_MESSAGE = 2000
_WEBHOOK_PATIENCE = 5  # for one of its replicas that is just going away


class Declined(Pending):
    """Nothing was changed, and a later try may succeed."""


class Conflict(Declined):
    """The object is not the one, or not in the state, that the request expected."""


class _Absent(Conflict):
    """The API server's own word that the object does not exist."""


class _Forbidden(Failure):
    """The API server's own 403, and not that of a webhook or a gateway."""


class WebhookDown(Declined):
    """An admission webhook that fails closed cannot be called."""


def unless_a_webhook_is_down(call: Callable[[], T]) -> T:
    """For the change with which an attempt begins. Any later one waits, as a drain may have moved the webhook."""
    deadline = Deadline(_WEBHOOK_PATIENCE)
    while True:
        try:
            return call()
        except WebhookDown as down:
            if not deadline.remaining:
                advice = "Start that webhook's server or, if it is gone for good, delete its configuration."
                raise Failure(f"{str(down).rstrip('.')}. {advice}") from None
        deadline.pause(1)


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

    def delete(
        self,
        path: str,
        *,
        uid: str,
        version: str = "",
        grace_seconds: int | None = None,
        dry_run: bool = False,
        secret: Object | None = None,
    ) -> bool:
        """Ask for the deletion, which a finalizer may delay. False if already absent; Conflict for another UID.

        Give a Secret as `secret` too, since a webhook's denial may quote it.
        """
        if not uid:
            raise Failure(f"Will not delete {path} without knowing its UID.")
        options: Object = {"apiVersion": "v1", "kind": "DeleteOptions", "preconditions": {"uid": uid}}
        if version:
            options["preconditions"]["resourceVersion"] = version
        if grace_seconds is not None:
            options["gracePeriodSeconds"] = grace_seconds
        if dry_run:
            options["dryRun"] = ["All"]
        try:
            self._call("DELETE", path, options, secret=secret)
        except _Absent:
            return False
        return True

    def ready(self, only_check: str = "") -> None:
        try:
            answer = self._transport.send("GET", f"/readyz/{only_check}".rstrip("/"), None)
        except Rejection as rejection:
            # Even a 403 may pass: a server that is starting has not yet read its RBAC rules.
            checks = ", ".join(re.findall(r"\[-\](\S+) failed", rejection.message))
            detail = f"these checks fail: {checks}" if checks else redact(rejection.message)[:_LONGEST_MESSAGE]
            raise Pending(f"The API server is not ready: {detail}") from None
        if answer.strip() != b"ok":
            raise Pending("GET /readyz was answered, but not as an API server would.")

    def page(self, path: str) -> str:
        """One that is plain text, such as /metrics."""
        return self._send("GET", path, None, {}).decode(errors="replace")

    def _call(
        self,
        method: str,
        path: str,
        body: Object | None = None,
        query: dict[str, str] | None = None,
        secret: Object | None = None,
    ) -> Object:
        parameters = urlencode({key: value for key, value in (query or {}).items() if value})
        target = f"{path}?{parameters}" if parameters else path
        answer = self._send(method, target, body, secret or body or {})
        try:
            parsed = json.loads(answer)
        except ValueError:
            parsed = None
        if not isinstance(parsed, dict):
            raise Pending(f"{method} {redact(path)} was answered, but not as an API server would.")
        return parsed

    def _send(self, method: str, target: str, body: Object | None, subject: Object) -> bytes:
        """An API server's 403 is final only if it was ready before, and so had read its RBAC rules.

        Behind a load balancer, another server may answer that it is ready.
        """
        try:
            return self._send_once(method, target, body, subject)
        except _Forbidden as forbidden:
            try:
                self.ready()
            except Pending as unready:
                raise Declined(f"{forbidden}. {unready}") from None
        return self._send_once(method, target, body, subject)

    def _send_once(self, method: str, target: str, body: Object | None, subject: Object) -> bytes:
        try:
            return self._transport.send(method, target, None if body is None else json.dumps(body).encode())
        except Rejection as rejection:
            raise _interpret(method, target.partition("?")[0], rejection, subject) from None
        except Failure as failure:  # kubectl quotes the URL.
            raise type(failure)(without_content(subject, str(failure))) from None


def _interpret(method: str, path: str, rejection: Rejection, subject: Object) -> Failure:
    reason, message = rejection.reason, rejection.message
    text = f"{method} {path} failed ({reason or 'no reason given'})" + (f": {message}" if message else ".")
    text = without_content(subject, text)[:_LONGEST_MESSAGE]
    # A webhook chooses its own reason. Only this one asks to be tried again.
    if re.match(r'admission webhook "[^"]*" denied the request', message) and reason != "TooManyRequests":
        return Failure(text)
    if reason == "Forbidden" and "forbidden: " in message:
        return _Forbidden(text)
    if reason == "InternalError" and "failed calling webhook" in message:
        return WebhookDown(text)
    if reason == "NotFound" and _says_absent(path, message):
        return _Absent(text)
    if reason in _CONFLICTS:
        return Conflict(text)
    return Failure(text) if reason in _FINAL else Pending(text)


def _says_absent(path: str, message: str) -> bool:
    """A load balancer, or a server that does not serve the resource, also says 404, but does not name the object."""
    collection, _, name = path.rpartition("/")
    resource = collection.rpartition("/")[2]
    return bool(re.fullmatch(rf'{re.escape(resource)}(\.[a-z0-9.-]+)? "{re.escape(name)}" not found', message))
