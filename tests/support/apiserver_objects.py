"""The objects that a kubelet makes, as the API server takes them."""

from __future__ import annotations

import base64
from datetime import UTC, datetime, timedelta
from typing import Any

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import NameOID

Object = dict[str, Any]

_KEY = ec.generate_private_key(ec.SECP256R1())


def ago(seconds: float, now: datetime | None = None) -> str:
    return ((now or datetime.now(UTC)) - timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def node(name: str, ready: str, heartbeat: str, **metadata: Any) -> Object:
    conditions = [{"type": "Ready", "status": ready, "lastHeartbeatTime": heartbeat}]
    return {"metadata": {"name": name, **metadata}, "status": {"conditions": conditions}}


def lease(name: str, renewed: str, seconds: int = 40) -> Object:
    return {"metadata": {"name": name}, "spec": {"renewTime": renewed, "leaseDurationSeconds": seconds}}


def pod(name: str, node_name: str, **metadata: Any) -> Object:
    spec = {"nodeName": node_name, "containers": [{"name": "main", "image": "pause"}]}
    return {"metadata": {"name": name, **metadata}, "spec": spec}


def signing_request(*common_names: str, organization: str = "system:nodes") -> str:
    """A value for a CertificateSigningRequest's spec.request."""
    subject = [x509.NameAttribute(NameOID.ORGANIZATION_NAME, organization)]
    # Kubernetes allows longer common names than X.509 does.
    subject += [x509.NameAttribute(NameOID.COMMON_NAME, name, _validate=False) for name in common_names]
    request = x509.CertificateSigningRequestBuilder().subject_name(x509.Name(subject)).sign(_KEY, hashes.SHA256())
    return base64.b64encode(request.public_bytes(serialization.Encoding.PEM)).decode()


def csr(name: str, common_name: str) -> Object:
    spec = {"request": signing_request(common_name), "signerName": "example.com/signer", "usages": ["client auth"]}
    return {"metadata": {"name": name}, "spec": spec}
