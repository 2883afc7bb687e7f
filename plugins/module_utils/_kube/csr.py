"""Whose a CertificateSigningRequest is."""

from __future__ import annotations

import base64
import re

from .._host.certificates import COMMON_NAME, attributes, elements
from .api import Object

_PEM = re.compile(rb"-----BEGIN CERTIFICATE REQUEST-----(.*?)-----END CERTIFICATE REQUEST-----", re.DOTALL)


def belongs_to(csr: Object, node_name: str) -> bool:
    """A kubelet asks for its first certificate as a bootstrap token, so only the subject tells whose that one is."""
    spec, user = csr["spec"], f"system:node:{node_name}"
    return bool(spec.get("username") == user or _common_names(spec.get("request", "")) == [user.encode()])


def _common_names(request: str) -> list[bytes]:
    """The subject's common names (RFC 2986), or none if the request cannot be read."""
    try:
        pem = _PEM.findall(base64.b64decode(request))[0]
        subject = elements(base64.b64decode(pem))[0].parts()[0].parts()[1]
        return [value for kind, value in attributes(subject) if kind == COMMON_NAME]
    except (IndexError, ValueError):
        return []
