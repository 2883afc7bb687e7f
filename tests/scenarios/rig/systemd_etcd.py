"""An etcd cluster that systemd runs on hosts of its own, with mutual TLS."""

from tests.scenarios.rig import observe
from tests.support.etcd_pki import Pki

PKI, DROP_INS, DATA = "/etc/etcd/pki", "/etc/systemd/system/etcd.service.d", "/var/lib/etcd/default"


def install(folder, *hosts):
    """Starts it on the first, and leaves the others ready to join. Returns the certificates."""
    pki = Pki(folder, *(host.address for host in hosts))
    for host in hosts:
        for file in (pki.ca_cert, pki.server_cert, pki.server_key, pki.client_cert, pki.client_key):
            host.write(f"{PKI}/{file.name}", file.read_text())
        host.write("/etc/default/etcd", "".join(f"ETCD_{name}={it}\n" for name, it in _settings(host).items()))
        host.write(observe.SETTINGS, f"PKI={PKI}\n")
        host.sh(f"systemctl disable --now kubelet; mkdir {DROP_INS}; install -d -o etcd {DATA}")
    hosts[0].run("systemctl", "enable", "--now", "etcd")
    return pki


def _settings(host):
    peer_url, client_url = f"https://{host.address}:2380", f"https://{host.address}:2379"
    tls = {
        "CERT_FILE": f"{PKI}/server.crt",
        "KEY_FILE": f"{PKI}/server.key",
        "TRUSTED_CA_FILE": f"{PKI}/ca.crt",
        "CLIENT_CERT_AUTH": "true",
    }
    return {
        "NAME": host.name,
        **dict.fromkeys(("LISTEN_PEER_URLS", "INITIAL_ADVERTISE_PEER_URLS"), peer_url),
        "LISTEN_CLIENT_URLS": f"{client_url},https://127.0.0.1:2379",
        "ADVERTISE_CLIENT_URLS": client_url,
        **tls,
        **{f"PEER_{name}": value for name, value in tls.items()},
    }
