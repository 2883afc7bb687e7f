"""One spelling for each URL, so that two can be compared."""

from __future__ import annotations

import ipaddress
import re

from .._errors import Failure

CLIENT_PORT = 2379
PEER_PORT = 2380
LOOPBACK = ("localhost", "127.0.0.1", "::1")

_URL = re.compile(r"(?P<scheme>[^:/]+)://(?P<authority>[^/?#]*)(?P<rest>.*)", re.DOTALL)
_AUTHORITY = re.compile(r"(?P<host>\[[^\]]*\]|[^:\[\]]*)(:(?P<port>[^:]*))?")
_HOST_NAME = re.compile(r"([a-z0-9_][a-z0-9_-]{0,62}\.)*(?![0-9]+\.?$)[a-z0-9_][a-z0-9_-]{0,62}\.?")


def normalise_url(url: str, default_port: int) -> str:
    """`url` as scheme://host:port, in lower case and with an IPv6 address in its shortest form."""
    if "@" in url:
        raise Failure("An etcd URL cannot hold a user name or a password.")
    try:
        return _normalise(url.strip().lower(), default_port)
    except ValueError as error:
        raise Failure(f"'{url}' is not an etcd URL such as https://192.0.2.1:{default_port}: {error}.") from None


def url_for(address: str, port: int) -> str:
    host = f"[{address}]" if ":" in address and not address.startswith("[") else address
    return normalise_url(f"https://{host}:{port}", port)


def split_url(url: str) -> tuple[str, str, int]:
    """The scheme, host and port of a normalised URL. An IPv6 address keeps its brackets."""
    scheme, _, authority = url.partition("://")
    host, _, port = authority.rpartition(":")
    return scheme, host, int(port)


def _normalise(url: str, default_port: int) -> str:
    parts = _URL.fullmatch(url)
    if not parts or parts["scheme"] not in ("http", "https"):
        raise ValueError("it must start with https:// or http://")
    if parts["rest"].strip("/"):
        raise ValueError("nothing may follow the port")
    authority = _AUTHORITY.fullmatch(parts["authority"])
    if not authority:
        raise ValueError("it must have one host and one port, with an IPv6 address in brackets")
    port = authority["port"] or str(default_port)
    if not (port.isascii() and port.isdigit() and 0 < int(port) < 65536):
        raise ValueError("the port must be a number from 1 to 65535")
    return f"{parts['scheme']}://{_normalise_host(authority['host'])}:{int(port)}"


def _normalise_host(host: str) -> str:
    if _HOST_NAME.fullmatch(host):
        return host
    try:
        if not host.startswith("["):
            return str(ipaddress.IPv4Address(host))
        address = ipaddress.IPv6Address(host[1:-1])
    except ValueError:
        raise ValueError("its host is neither a host name nor an IP address") from None
    # Python's own spelling of a mapped address depends on its version.
    return str(address.ipv4_mapped or f"[{address}]")
