"""Which cluster traffic an environment would send to a proxy, by the rules of Go's programs. No I/O."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterable, Mapping
from urllib.parse import SplitResult, urlsplit


def proxy_of(environment: Mapping[str, str]) -> str:
    """It may hold a password."""
    return environment.get("HTTPS_PROXY") or environment.get("https_proxy") or ""


def diverted(environment: Mapping[str, str], destinations: Iterable[str]) -> list[str]:
    """Each destination is a subnet, or a host with or without a port, as a URL has it."""
    if not proxy_of(environment):
        return []
    exceptions = (environment.get("NO_PROXY") or environment.get("no_proxy") or "").lower().split(",")
    exceptions = ["localhost", "127.0.0.0/8", "::1", *filter(None, map(str.strip, exceptions))]
    return [it for it in dict.fromkeys(destinations) if not any(_covers(each, it) for each in exceptions)]


def _covers(exception: str, destination: str) -> bool:
    try:
        given, wanted = _split(exception), _split(destination)
        if given.port not in (None, wanted.port or 443):
            return False
    except ValueError:
        return False
    name, host = (given.hostname or "").removeprefix("*"), wanted.hostname or ""
    try:
        addresses = ipaddress.ip_network(host + wanted.path, strict=False)
    except ValueError:
        return exception == "*" or host == name or host.endswith("." + name.removeprefix("."))
    try:
        return addresses[0] in ipaddress.ip_network(name + given.path, strict=False)
    except ValueError:
        return exception == "*"


def _split(text: str) -> SplitResult:
    address, slash, length = text.partition("/")
    is_bare_ipv6 = address.count(":") > 1 and "[" not in address
    return urlsplit(f"//[{address}]{slash}{length}" if is_bare_ipv6 else f"//{text}")
