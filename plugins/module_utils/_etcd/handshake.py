"""Why a connection fails before its first reply, found by a handshake that sends no request.

Neither transport can tell. gRPC's texts differ between its releases. And under TLS 1.3 a client certificate is refused
only after the handshake, so that the refusal is often lost when the request is written to a closed connection.
"""

from __future__ import annotations

import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timezone

from .._errors import Failure
from .._host import certificates as x509
from .gateway import Gateway
from .rpc import Expired, HungUp, TlsFailed, Unusable
from .tls import Certificates
from .urls import split_url

# OpenSSL's numbers, for which Python has no names.
_NO_CHECK_TIME = 0x200000
_OUT_OF_DATE = (9, 10)
_OTHER_NAME = (62, 64)
_OTHER_ISSUER = (2, 7, 18, 19, 20, 21)


@contextmanager
def naming_faults(url: str, certificates: Certificates | None, timeout: float) -> Iterator[None]:
    """Only around a request that changes nothing: a change whose reply is lost must stay unknown."""
    try:
        yield
    except (HungUp, TlsFailed) as problem:
        if fault := _fault_at(url, certificates, timeout):
            raise fault from problem
        raise


def _fault_at(url: str, certificates: Certificates | None, timeout: float) -> Unusable | None:
    with suppress(OSError):
        if url.startswith("http:"):
            return _wants_tls(url, timeout)
        if certificates:
            return _Handshake(url, certificates, timeout).fault()
    return None


class _Handshake:
    def __init__(self, url: str, certificates: Certificates, timeout: float) -> None:
        self._url = url
        self._files = certificates
        self._timeout = timeout

    def fault(self) -> Unusable | None:
        try:
            with _connected(self._url, self._files.load(), self._timeout) as connection:
                # Beneath TLS, so that the server's verdict can still be read. If it has none, it just hangs up.
                with suppress(OSError):
                    socket.socket.shutdown(connection, socket.SHUT_WR)
                connection.recv(1)
        except ssl.SSLCertVerificationError as error:
            return Unusable(f"{self._url}: {self._why_untrusted(error)}")
        except OSError as error:
            alert = _alert_in(error)
            if "certificate" in alert or alert == "unknown ca":
                return self._refusal(alert)
            return _has_no_tls(self._url, self._timeout)
        return None

    def _why_untrusted(self, error: ssl.SSLCertVerificationError) -> str:
        authority = self._files.named("ca_cert")
        if error.verify_code in _OTHER_ISSUER:
            return f"its certificate is not trusted, as it was not issued by {authority}"
        if error.verify_code not in (*_OTHER_NAME, *_OUT_OF_DATE):
            return f"its certificate is not trusted under {authority} ({error.verify_message})"
        context = self._files.load()
        context.check_hostname = False
        context.verify_flags |= _NO_CHECK_TIME
        try:
            with _connected(self._url, context, self._timeout) as connection:
                fields, der = connection.getpeercert() or {}, connection.getpeercert(binary_form=True) or b""
        except OSError:
            return f"its certificate is not trusted ({error.verify_message})"
        if error.verify_code in _OTHER_NAME:
            names = ", ".join(str(pair[1]) for pair in fields.get("subjectAltName", ())) or "no name or address"
            return (
                f"its certificate is not for {split_url(self._url)[1]}, but for {names}. "
                "Use one of those, or add this one to the certificate"
            )
        if dates := _out_of_date(x509.parse(ssl.DER_cert_to_PEM_cert(der))):
            return f"its certificate {dates}"
        return f"{authority} {_out_of_date(x509.read(self._files.ca_cert)) or f'fails ({error.verify_message})'}"

    def _refusal(self, alert: str) -> Unusable:
        if not self._files.client_cert:
            return Unusable(f"{self._url}: it wants a client certificate, so set client_cert and client_key")
        ours = self._files.named("client_cert")
        if dates := _out_of_date(x509.read(self._files.client_cert)[:1]):
            return Expired(f"{self._url}: {ours} {dates}")
        if alert == "certificate expired":
            return Unusable(f"{self._url}: it takes {ours} or its CA to be out of date. Compare the hosts' clocks")
        return Unusable(
            f"{self._url}: it refuses {ours} ({alert}), which must be for clients and from a CA that it trusts"
        )


def _out_of_date(certificates: list[x509.Certificate]) -> str:
    now = datetime.now(timezone.utc)
    for certificate in certificates:
        if certificate.not_after < now:
            return f"expired on {x509.in_words(certificate.not_after)}. Renew it"
        if now < certificate.not_before:
            return f"is not valid until {x509.in_words(certificate.not_before)}. Check this host's clock"
    return ""


def _wants_tls(url: str, timeout: float) -> Unusable | None:
    try:
        # It trusts no CA, so the handshake ends as soon as the server shows a certificate.
        with _connected(url, ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), timeout):
            return None
    except ssl.SSLCertVerificationError:
        return Unusable(f"{url}: it speaks TLS, so use {url.replace('http:', 'https:', 1)}")


def _has_no_tls(url: str, timeout: float) -> Unusable | None:
    plain = url.replace("https:", "http:", 1)
    try:
        Gateway(None).page(plain, "/version", timeout)
    except Failure:
        return None
    return Unusable(f"{url}: it speaks no TLS, so use {plain}")


@contextmanager
def _connected(url: str, context: ssl.SSLContext, timeout: float) -> Iterator[ssl.SSLSocket]:
    _, host, port = split_url(url)
    host = host.strip("[]")
    with socket.create_connection((host, port), timeout) as raw, context.wrap_socket(raw, server_hostname=host) as tls:
        yield tls


def _alert_in(error: OSError) -> str:
    """What the server has objected to, such as "bad certificate"."""
    reason = error.reason if isinstance(error, ssl.SSLError) else None
    return (reason or "").partition("_ALERT_")[2].replace("_", " ").lower()
