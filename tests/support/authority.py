"""A CA that issues certificates with any dates."""

import base64
import ipaddress
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

PEM = serialization.Encoding.PEM


def in_days(days):
    return (datetime.now(UTC) + timedelta(days=days)).replace(microsecond=0)


class Authority:
    def __init__(self, name="kubernetes", *, with_rsa=False, with_key_ids=True, until=None):
        self._key = rsa.generate_private_key(65537, 2048) if with_rsa else ec.generate_private_key(ec.SECP256R1())
        self._name, self._with_key_ids = _name(name), with_key_ids
        self.pem = self._sign(self._name, self._key, None, until or in_days(3650), x509.BasicConstraints(True, None))

    @classmethod
    def of(cls, certificate, key):
        """With the name and the key of a real server's CA, and valid for ten years."""
        it = cls(with_key_ids=False)
        it._name = x509.load_pem_x509_certificate(certificate.encode()).subject
        it._key = serialization.load_pem_private_key(key.encode(), None)
        it.pem = it._sign(it._name, it._key, None, in_days(3650), x509.BasicConstraints(True, None))
        return it

    def issue(self, name="root", *, since=None, until=None):
        """A certificate for loopback, and its key."""
        key = ec.generate_private_key(ec.SECP256R1())
        names = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
        usage = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH, ExtendedKeyUsageOID.SERVER_AUTH])
        certificate = self._sign(_name(name), key, since, until or in_days(365), names, usage)
        secret = key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        return certificate, secret.decode()

    def write(self, file, **dates):
        file.parent.mkdir(parents=True, exist_ok=True)
        for path, text in zip((file, file.with_suffix(".key")), self.issue(**dates), strict=True):
            path.write_text(text)

    def kubeconfig(self, server, pair):
        """As kubeadm writes it."""
        trusted, certificate, key = (base64.b64encode(it.encode()).decode() for it in (self.pem, *pair))
        return (
            f"clusters:\n- cluster:\n    certificate-authority-data: {trusted}\n    server: {server}\n"
            f"users:\n- user:\n    client-certificate-data: {certificate}\n    client-key-data: {key}\n"
        )

    def _sign(self, subject, key, since, until, *extensions):
        serial = x509.random_serial_number()
        builder = x509.CertificateBuilder(self._name, subject, key.public_key(), serial, since or in_days(-400), until)
        key_ids = [
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
        ]
        for each in (*extensions, *(key_ids if self._with_key_ids else ())):
            builder = builder.add_extension(each, critical=False)
        return builder.sign(self._key, hashes.SHA256()).public_bytes(PEM).decode()


def _name(common_name):
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])
