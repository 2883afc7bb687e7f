"""A throwaway CA with the certificates of an etcd on loopback and other addresses, named as kubeadm names them."""

from __future__ import annotations

import ipaddress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

Dates = tuple[datetime, datetime]


class Pki:
    def __init__(self, folder: Path, *addresses: str) -> None:
        self.folder = folder
        self._ca_key = ec.generate_private_key(ec.SECP256R1())
        self._ca_name = _name(f"ca of {folder.name}")
        self.ca_cert, _ = self.issue_ca()

        self._names = [x509.IPAddress(ipaddress.ip_address(it)) for it in ("127.0.0.1", "::1", *addresses)]
        self.server_cert, self.server_key = self.issue_server()
        self.client_cert, self.client_key = self.issue_client()

    def issue_server(self, dates: Dates | None = None, *, is_client: bool = True) -> tuple[Path, Path]:
        """In place of the last one. A running etcd reads it at the next handshake."""
        as_client = [ExtendedKeyUsageOID.CLIENT_AUTH] if is_client else []
        return self._issue(
            "server",
            _name("server"),
            ec.generate_private_key(ec.SECP256R1()),
            x509.SubjectAlternativeName(self._names),
            x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH, *as_client]),
            dates=dates,
        )

    def issue_client(self, dates: Dates | None = None) -> tuple[Path, Path]:
        return self._issue(
            "healthcheck-client",
            _name("root"),
            ec.generate_private_key(ec.SECP256R1()),
            x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH]),
            dates=dates,
        )

    def issue_ca(self, dates: Dates | None = None) -> tuple[Path, Path]:
        return self._issue("ca", self._ca_name, self._ca_key, x509.BasicConstraints(True, None), dates=dates)

    def _issue(
        self,
        stem: str,
        subject: x509.Name,
        key: ec.EllipticCurvePrivateKey,
        *extensions: x509.ExtensionType,
        dates: Dates | None,
    ) -> tuple[Path, Path]:
        now = datetime.now(UTC)
        start, end = dates or (now - timedelta(hours=1), now + timedelta(days=400))
        builder = x509.CertificateBuilder(
            issuer_name=self._ca_name,
            subject_name=subject,
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=start,
            not_valid_after=end,
        )
        for extension in extensions:
            builder = builder.add_extension(extension, critical=False)
        cert_file, key_file = self.folder / f"{stem}.crt", self.folder / f"{stem}.key"
        pem = serialization.Encoding.PEM
        cert_file.write_bytes(builder.sign(self._ca_key, hashes.SHA256()).public_bytes(pem))
        key_file.write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
        return cert_file, key_file


def _name(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])
