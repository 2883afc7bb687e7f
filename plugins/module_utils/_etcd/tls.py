"""The certificates that both transports use."""

from __future__ import annotations

import ssl
from dataclasses import dataclass, field

from .._errors import Failure
from .._redaction import require_path


@dataclass(frozen=True)
class Certificates:
    ca_cert: str
    client_cert: str | None = None
    client_key: str | None = None
    are_options: bool = field(default=False, compare=False)  # and were not found on the host

    def named(self, option: str) -> str:
        """One of the files, with the option that names it, if the user has set that."""
        path = str(getattr(self, option))
        return f"{option} {path}" if self.are_options else path

    def load(self) -> ssl.SSLContext:
        """A context that trusts `ca_cert` alone, whatever the environment says."""
        for option in ("ca_cert", "client_cert", "client_key"):
            require_path(option, getattr(self, option) or "")
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        try:
            context.load_verify_locations(self.ca_cert)
        except OSError as error:
            raise Failure(f"Cannot load {self.named('ca_cert')}: {error.strerror}") from error
        if self.client_cert:
            try:
                # With no password at all, OpenSSL would prompt for that of an encrypted key.
                context.load_cert_chain(self.client_cert, self.client_key, password="")
            except OSError as error:
                raise Failure(
                    f"Cannot load {self.named('client_cert')} with {self.named('client_key')}: {error.strerror}"
                ) from error
        return context
