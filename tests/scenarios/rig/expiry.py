"""Age a host's certificates, since the lab's clock cannot be set, and read them as a client would."""

import base64
import re

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from tests.support.authority import PEM, in_days

PKI, KUBELETS = "/etc/kubernetes/pki", "/var/lib/kubelet/pki/kubelet-client-current.pem"
_CERTIFICATE = re.compile(r"(?s)-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----\n")
_IN_KUBECONFIG = re.compile(r"(client-certificate-data: )(\S+)")


def leaves(host):
    """By file."""
    files = host.sh(f"find /etc/kubernetes -name '*.crt' ! -name '*ca.crt' -o -name '*.conf'; echo {KUBELETS}").stdout
    texts = {file: host.run("cat", file).stdout for file in files.split()}
    embedded = {file: base64.b64decode(it[2]).decode() for file in texts if (it := _IN_KUBECONFIG.search(texts[file]))}
    return {file: _load(it[0]) for file, text in (texts | embedded).items() if (it := _CERTIFICATE.search(text))}


def expire(control_plane, *hosts):
    """The same certificates, but for their dates."""
    keys = {}
    for name in ("ca", "front-proxy-ca", "etcd/ca"):
        certificate, key = (control_plane.run("cat", f"{PKI}/{name}.{it}").stdout for it in ("crt", "key"))
        keys[_load(certificate).subject] = serialization.load_pem_private_key(key.encode(), None)
    for host in hosts:
        for file, certificate in leaves(host).items():
            _overwrite(host, file, _signed(certificate, keys[certificate.issuer], in_days(-2)))


def shorten_the_ca(host, until):
    certificate, key = (host.run("cat", f"{PKI}/ca.{it}").stdout for it in ("crt", "key"))
    key = serialization.load_pem_private_key(key.encode(), None)
    _overwrite(host, f"{PKI}/ca.crt", _signed(_load(certificate), key, until))


def shown_at(host, port):
    script = f"import ssl; print(ssl.get_server_certificate(({host.address!r}, {port})))"
    return _load(host.run("/opt/python3.9/bin/python3.9", "-c", script).stdout)


def _overwrite(host, file, pem):
    text = host.run("cat", file).stdout
    text = _IN_KUBECONFIG.sub(rf"\g<1>{base64.b64encode(pem.encode()).decode()}", _CERTIFICATE.sub(pem, text, 1))
    host.run("tee", file, input=text)


def _signed(earlier, key, until):
    names = earlier.issuer, earlier.subject
    builder = x509.CertificateBuilder(*names, earlier.public_key(), earlier.serial_number, in_days(-367), until)
    for extension in earlier.extensions:
        builder = builder.add_extension(extension.value, extension.critical)
    return builder.sign(key, hashes.SHA256()).public_bytes(PEM).decode()


def _load(pem):
    return x509.load_pem_x509_certificate(pem.encode())
