"""Whose a CertificateSigningRequest is."""

from __future__ import annotations

import base64
import re

from .api import Object

_PEM = re.compile(rb"-----BEGIN CERTIFICATE REQUEST-----(.*?)-----END CERTIFICATE REQUEST-----", re.DOTALL)
_COMMON_NAME = b"\x55\x04\x03"  # The object identifier 2.5.4.3.


def belongs_to(csr: Object, node_name: str) -> bool:
    """A kubelet asks for its first certificate as a bootstrap token, so only the subject tells whose that one is."""
    spec, user = csr["spec"], f"system:node:{node_name}"
    return bool(spec.get("username") == user or _common_names(spec.get("request", "")) == [user.encode()])


def _common_names(request: str) -> list[bytes]:
    """The subject's common names (RFC 2986), or none if the request cannot be read."""
    try:
        pem = _PEM.findall(base64.b64decode(request))[0]
        info = _elements(_elements(base64.b64decode(pem))[0])[0]
        subject = _elements(info)[1]
        attributes = [_elements(attribute) for part in _elements(subject) for attribute in _elements(part)]
        return [value for kind, value in attributes if kind == _COMMON_NAME]
    except (IndexError, ValueError):
        return []


def _elements(der: bytes) -> list[bytes]:
    """The contents of each DER element in a row of them."""
    contents = []
    position = 0
    while position < len(der):
        length, start = der[position + 1], position + 2
        if length & 0x80:
            start += length & 0x7F
            length = int.from_bytes(der[position + 2 : start], "big")
        position = start + length
        if position > len(der):
            raise ValueError("cut short")
        contents.append(der[start:position])
    return contents
