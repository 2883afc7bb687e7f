"""What the two ways of reaching an API server have in common."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Protocol

CALL_TIMEOUT = 15.0
# The API server gives up on a write after 34 s. Only its answer names a webhook that has been silent.
_WRITE_TIMEOUT = 35.0

# For an answer that is not a Status object, as kubectl reads it.
_REASONS = {400: "BadRequest", 403: "Forbidden", 404: "NotFound", 405: "MethodNotAllowed", 409: "Conflict"}


def timeout_for(method: str, timeout: float) -> float:
    """`timeout` is that of a read."""
    return timeout if method == "GET" else timeout * _WRITE_TIMEOUT / CALL_TIMEOUT


@dataclass(frozen=True)
class Connection:
    """Where to connect, and as whom. What is set here overrides the kubeconfig."""

    kubeconfigs: tuple[str, ...] = ()
    context: str | None = None
    host: str | None = None
    api_key: str | None = field(default=None, repr=False)
    ca_cert: str | None = None
    client_cert: str | None = None
    client_key: str | None = None
    validate_certs: bool | None = None
    use_proxy: bool = True
    timeout: float = CALL_TIMEOUT

    @property
    def has_credentials(self) -> bool:
        """If so they replace the kubeconfig's user, whose certificate would otherwise outrank a token."""
        return bool(self.api_key or self.client_cert)


class Rejection(Exception):
    """An answer other than success. The message is the server's, and may quote the request."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(reason)
        self.reason = reason
        self.message = message

    @classmethod
    def of(cls, code: int, body: bytes) -> Rejection:
        if code == 401:
            return cls("Unauthorized", "the server does not accept these credentials")
        try:
            status = json.loads(body)
        except ValueError:
            status = None
        if isinstance(status, dict) and status.get("kind") == "Status":
            return cls("TooManyRequests" if code == 429 else status.get("reason", ""), status.get("message", ""))
        return cls(_REASONS.get(code, ""), f"HTTP {code}: {body[:2048].decode(errors='replace').strip()}")


class Transport(Protocol):
    def send(self, method: str, path: str, body: bytes | None) -> bytes:
        """Return the body of a successful answer. Raise Rejection for any other, and Pending for none."""
