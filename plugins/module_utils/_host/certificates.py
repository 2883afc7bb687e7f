"""What a certificate says of itself (RFC 5280): its dates, its subject and its issuer. Hosts have no library for it."""

from __future__ import annotations

import base64
import hashlib
import ipaddress
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timezone
from pathlib import Path
from typing import NamedTuple

_PEM = re.compile(r"-----BEGIN CERTIFICATE-----([^-]*)-----END CERTIFICATE-----")
_VERSION, _EXTENSIONS, _KEY_ID, _UTC_TIME = 0xA0, 0xA3, 0x80, 0x17  # tags
_DNS_NAME, _IP_ADDRESS = 0x82, 0x87

# Object identifiers
COMMON_NAME = b"\x55\x04\x03"
_ATTRIBUTES = {COMMON_NAME: "CN", b"\x55\x04\x0a": "O", b"\x55\x04\x0b": "OU"}
_SUBJECT_KEY_ID, _AUTHORITY_KEY_ID, _ALTERNATIVE_NAMES = b"\x55\x1d\x0e", b"\x55\x1d\x23", b"\x55\x1d\x11"
_PKCS1 = b"\x2a\x86\x48\x86\xf7\x0d\x01\x01"
_RSA_DIGESTS = {_PKCS1 + b"\x0b": "sha256", _PKCS1 + b"\x0c": "sha384", _PKCS1 + b"\x0d": "sha512"}


class Element(NamedTuple):
    tag: int
    content: bytes
    whole: bytes

    def parts(self) -> list[Element]:
        return elements(self.content)


@dataclass(frozen=True)
class Certificate:
    subject: str  # such as "O=system:nodes, CN=system:node:n1"
    issuer: str
    not_before: datetime
    not_after: datetime
    key_id: bytes = field(repr=False)  # These two are empty if it does not say.
    issuer_key_id: bytes = field(repr=False)
    public_key: bytes = field(repr=False)
    rsa_digest: bytes = field(repr=False)  # what its issuer has signed, if that was with RSA
    signature: bytes = field(repr=False)
    names: tuple[str, ...] = ()  # its SANs

    def may_be_from(self, authority: Certificate) -> bool:
        """To explain a failure, never to grant trust. Every CA of kubeadm has the same name, so the key must tell."""
        if self.issuer != authority.subject:
            return False
        if not self.rsa_digest:
            return not (self.issuer_key_id and authority.key_id) or self.issuer_key_id == authority.key_id
        with suppress(IndexError, ValueError):
            modulus, exponent = (int.from_bytes(it.content, "big") for it in elements(authority.public_key)[0].parts())
            signed = pow(int.from_bytes(self.signature, "big"), exponent, modulus)
            return signed.to_bytes(len(authority.public_key), "big").endswith(self.rsa_digest)
        return False


def read(path: str | Path) -> list[Certificate]:
    """Empty if the file cannot be read."""
    try:
        return parse(Path(path).read_text(errors="replace"))
    except (OSError, ValueError):
        return []


def parse(pem: str) -> list[Certificate]:
    """In their order. Keys, and whatever is damaged, are passed over."""
    found = []
    for body in _PEM.findall(pem):
        with suppress(IndexError, ValueError):
            found.append(_certificate(base64.b64decode(body)))
    return found


def in_words(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC"


def elements(der: bytes) -> list[Element]:
    """Each DER element in a row of them. Raises IndexError or ValueError if it is damaged."""
    found = []
    position = 0
    while position < len(der):
        length, start = der[position + 1], position + 2
        if length & 0x80:
            start += length & 0x7F
            length = int.from_bytes(der[position + 2 : start], "big")
        end = start + length
        if end > len(der):
            raise ValueError("cut short")
        found.append(Element(der[position], der[start:end], der[position:end]))
        position = end
    return found


def attributes(name: Element) -> list[tuple[bytes, bytes]]:
    """The object identifier and the value of each part of a subject or an issuer."""
    pairs = (attribute.parts() for part in name.parts() for attribute in part.parts())
    return [(kind.content, value.content) for kind, value in pairs]


def _certificate(der: bytes) -> Certificate:
    signed, algorithm, signature = elements(der)[0].parts()
    _, _, issuer, validity, subject, key, *optional = (it for it in signed.parts() if it.tag != _VERSION)
    not_before, not_after = map(_time, validity.parts())
    extensions = _extensions(optional)
    of_issuer = extensions[_AUTHORITY_KEY_ID].parts() if _AUTHORITY_KEY_ID in extensions else []
    digest = _RSA_DIGESTS.get(algorithm.parts()[0].content)
    return Certificate(
        subject=_name(subject),
        issuer=_name(issuer),
        not_before=not_before,
        not_after=not_after,
        key_id=extensions[_SUBJECT_KEY_ID].content if _SUBJECT_KEY_ID in extensions else b"",
        issuer_key_id=next((it.content for it in of_issuer if it.tag == _KEY_ID), b""),
        public_key=key.parts()[1].content[1:],  # A bit string begins with the number of its unused bits.
        rsa_digest=hashlib.new(digest, signed.whole).digest() if digest else b"",
        signature=signature.content[1:],
        names=_names(extensions[_ALTERNATIVE_NAMES].parts() if _ALTERNATIVE_NAMES in extensions else []),
    )


def _names(listed: Sequence[Element]) -> tuple[str, ...]:
    addresses = (str(ipaddress.ip_address(it.content)) for it in listed if it.tag == _IP_ADDRESS)
    return (*(it.content.decode(errors="replace") for it in listed if it.tag == _DNS_NAME), *addresses)


def _extensions(optional: Sequence[Element]) -> dict[bytes, Element]:
    listed = (extension.parts() for it in optional if it.tag == _EXTENSIONS for extension in it.parts()[0].parts())
    wanted = (_SUBJECT_KEY_ID, _AUTHORITY_KEY_ID, _ALTERNATIVE_NAMES)
    return {parts[0].content: parts[-1].parts()[0] for parts in listed if parts[0].content in wanted}


def _name(name: Element) -> str:
    known = ((_ATTRIBUTES[kind], value) for kind, value in attributes(name) if kind in _ATTRIBUTES)
    return ", ".join(f"{kind}={value.decode(errors='replace')}" for kind, value in known)


def _time(element: Element) -> datetime:
    text = element.content.decode()
    century = ("20" if text < "50" else "19") if element.tag == _UTC_TIME else ""
    return datetime.strptime(century + text, "%Y%m%d%H%M%SZ").replace(tzinfo=timezone.utc)
