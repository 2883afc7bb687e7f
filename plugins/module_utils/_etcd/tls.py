"""The certificates that both transports use."""

from __future__ import annotations

import ssl
from dataclasses import asdict, dataclass

from .._errors import Failure
from .._redaction import require_path


@dataclass(frozen=True)
class Certificates:
    ca_cert: str
    client_cert: str | None = None
    client_key: str | None = None

    def load(self) -> ssl.SSLContext:
        """A context that trusts `ca_cert` alone, whatever the environment says."""
        for name, path in asdict(self).items():
            require_path(name, path or "")
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        try:
            context.load_verify_locations(self.ca_cert)
        except OSError as error:
            raise Failure(f"Cannot load ca_cert {self.ca_cert}: {error.strerror}") from error
        if self.client_cert:
            try:
                # With no password at all, OpenSSL would prompt for that of an encrypted key.
                context.load_cert_chain(self.client_cert, self.client_key, password="")
            except OSError as error:
                raise Failure(
                    f"Cannot load client_cert {self.client_cert} with client_key {self.client_key}: {error.strerror}"
                ) from error
        return context
