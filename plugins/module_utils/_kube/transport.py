"""What the two ways of reaching an API server have in common."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Protocol

CALL_TIMEOUT = 15.0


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


class Transport(Protocol):
    def send(self, method: str, path: str, body: bytes | None) -> bytes:
        """Return the body of a successful answer. Raise Rejection for any other, and Pending for none."""
