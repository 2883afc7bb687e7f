"""The certificates that this host uses, what is wrong with each, and how to renew it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

from .._distributions.base import Distribution
from .._host import certificates, layout, written
from .._host.certificates import Certificate, in_words
from .._kube.direct import pem_of

_NOTICE, _NOTICE_FOR_A_CA = timedelta(days=30), timedelta(days=180)
_AUTHORITIES = ("ca", "client-ca", "front-proxy-ca", "etcd-ca")
_KUBELETS = ("kubelet.conf", "kubelet-server")
_READ_AT_EACH_USE = ("admin.conf", "super-admin.conf", "etcd-healthcheck-client", "etcd-server", "etcd-peer")


@dataclass(frozen=True)
class _InUse:
    name: str  # as `kubeadm certs` has it
    file: str
    chain: Sequence[Certificate]
    authority: str = ""  # the file of the CAs that it is checked against, if that is on this host
    rotates: bool = False
    # Of a kubeconfig: its CAs, and the chain that they must vouch for.
    trusted: Sequence[Certificate] = ()
    server: Sequence[Certificate] = ()


def of_host(distribution: Distribution) -> list[dict[str, Any]]:
    """One that `is_valid` has a `problem` if it is about to expire. A file with no certificate is left out."""
    now = datetime.now(timezone.utc)
    found = [(it, _invalidity(it, now)) for it in _in_use(distribution) if it.chain]
    problems = {it.name: why or _near_its_end(it, now) for it, why in found}
    renewable = [] if distribution.traits.renew_certificates else distribution.renewal_steps().renewable()
    several = sum(bool(why) and name not in (*_AUTHORITIES, *_KUBELETS) for name, why in problems.items()) > 1
    return [
        {
            "name": it.name,
            "file": it.file,
            "expires": it.chain[0].not_after.isoformat(),
            "is_valid": not why,
            "is_authority": it.name in _AUTHORITIES,
            "is_renewable": it.file in renewable,
            "rotates": it.rotates,
            "problem": problems[it.name],
            "remedy": problems[it.name] and _remedy(it, distribution, now, with_others=several),
        }
        for it, why in found
    ]


def unread(distribution: Distribution, found: Sequence[dict[str, Any]]) -> dict[str, str]:
    """The kubeconfigs that do not have just one certificate, each with the file in which that should be."""
    others = {name: path for name, path in kubeconfigs(distribution).items() if all(it["name"] != name for it in found)}
    return {name: written.setting(path.read_text(), "client-certificate") or str(path) for name, path in others.items()}


def _in_use(distribution: Distribution) -> Iterator[_InUse]:
    flag = distribution.flag
    root = flag("kube-controller-manager", "root-ca-file")
    root = root or str(Path(distribution.installed_layout(with_etcd=False).certificates, "ca.crt"))
    of_clients = flag("kube-apiserver", "client-ca-file") or flag("kubelet", "client-ca-file") or root
    of_proxy = flag("kube-apiserver", "requestheader-client-ca-file")
    of_etcd, etcds_own = flag("etcd", "trusted-ca-file"), flag("etcd", "cert-file")
    healthcheck = etcds_own and str(Path(etcds_own).with_name("healthcheck-client.crt"))

    yield from _of_kubelet(distribution, of_clients)
    yield _authority("ca", root)
    if not distribution.runs("kube-apiserver"):
        return
    yield _authority("client-ca", of_clients if of_clients != root else "")
    yield _authority("front-proxy-ca", of_proxy)
    yield _authority("etcd-ca", of_etcd or flag("kube-apiserver", "etcd-cafile"))
    for name, file, authority in (
        ("apiserver", flag("kube-apiserver", "tls-cert-file"), root),
        ("apiserver-kubelet-client", flag("kube-apiserver", "kubelet-client-certificate"), of_clients),
        ("apiserver-etcd-client", flag("kube-apiserver", "etcd-certfile"), of_etcd),
        ("front-proxy-client", flag("kube-apiserver", "proxy-client-cert-file"), of_proxy),
        ("etcd-server", etcds_own, of_etcd),
        ("etcd-peer", flag("etcd", "peer-cert-file"), flag("etcd", "peer-trusted-ca-file")),
        ("etcd-healthcheck-client", healthcheck, of_etcd),
    ):
        yield _InUse(name, file, certificates.read(file), authority)
    server = [*certificates.read(flag("kube-apiserver", "tls-cert-file")), *certificates.read(root)]
    for name, path in kubeconfigs(distribution).items():
        if name not in _KUBELETS:
            own, trusted = (_in_kubeconfig(path, part) for part in ("client-certificate", "certificate-authority"))
            yield _InUse(name, str(path), own, of_clients, trusted=trusted, server=server)


def kubeconfigs(distribution: Distribution) -> dict[str, Path]:
    """Those that exist, by kubeadm's names for them."""
    given = {
        "admin.conf": layout.ADMIN_CONF,
        "super-admin.conf": layout.CONFIG / "super-admin.conf",
        "controller-manager.conf": Path(distribution.flag("kube-controller-manager", "kubeconfig")),
        "scheduler.conf": Path(distribution.flag("kube-scheduler", "kubeconfig")),
        "kubelet.conf": layout.KUBELET_CONF,
    }
    return {name: path for name, path in given.items() if path.is_file()}


def _of_kubelet(distribution: Distribution, authority: str) -> Iterator[_InUse]:
    """Not the serving certificate that a kubelet signs itself: nobody can verify that, so it may expire."""
    named = written.setting(written.text_of(layout.KUBELET_CONF), "client-certificate")
    chain = _in_kubeconfig(layout.KUBELET_CONF, "client-certificate")
    yield _InUse("kubelet.conf", named or str(layout.KUBELET_CONF), chain, authority, rotates=bool(named))
    given = distribution.flag("kubelet", "tls-cert-file")
    rotated = written.setting(written.text_of(layout.KUBELET_CONFIG), "serverTLSBootstrap") == "true"
    file = given or (str(layout.KUBELET / "pki/kubelet-server-current.pem") if rotated else "")
    yield _InUse("kubelet-server", file, certificates.read(file), rotates=not given)


def _authority(name: str, file: str) -> _InUse:
    """While a CA is being replaced the file has two, and the old one may run out."""
    return _InUse(name, file, sorted(certificates.read(file), key=lambda it: it.not_after)[-1:])


def _in_kubeconfig(path: Path, part: str) -> list[Certificate]:
    try:
        return certificates.parse(pem_of(path.read_text(), part))
    except (OSError, ValueError):
        return []


def _invalidity(used: _InUse, now: datetime) -> str:
    own, subject = used.chain[0], f"The certificate in {used.file}"
    if own.not_after < now:
        return f"{subject} expired on {in_words(own.not_after)}."
    if own.not_before > now:
        return f"{subject} is not valid before {in_words(own.not_before)}, and the host's clock says {in_words(now)}."
    authorities = certificates.read(used.authority)
    if _is_foreign(used.chain, authorities):
        issued = f"{own.issuer}, on {in_words(own.not_before)}"
        return f"{subject} was issued by another CA ({issued}) than the one in {used.authority}."
    if _is_foreign(used.server, used.trusted):
        return f"{used.file} trusts another CA than the one that has issued the API server's certificate."
    return ""


def _is_foreign(chain: Sequence[Certificate], authorities: Sequence[Certificate]) -> bool:
    return bool(chain and authorities) and not any(it == ca or it.may_be_from(ca) for it in chain for ca in authorities)


def _near_its_end(used: _InUse, now: datetime) -> str:
    own = used.chain[0]
    notice = _NOTICE_FOR_A_CA if used.name in _AUTHORITIES else _NOTICE
    if used.rotates:  # A kubelet renews before the last tenth begins.
        notice = min(notice, max((own.not_after - own.not_before) / 10, timedelta(days=1)))
    left = own.not_after - now
    if left > notice:
        return ""
    hours, minutes = left // timedelta(hours=1), left // timedelta(minutes=1)
    span = f"{left.days} days" if left.days > 1 else f"{hours} hours" if hours > 1 else f"{minutes} min"
    return f"The certificate in {used.file} expires on {in_words(own.not_after)}, in {span}."


def _remedy(used: _InUse, distribution: Distribution, now: datetime, *, with_others: bool) -> str:
    if used.chain[0].not_before > now:
        return f"set the clock or, if that is right: {_renewal(used, distribution, now, with_others)}"
    return _renewal(used, distribution, now, with_others)


def _renewal(used: _InUse, distribution: Distribution, now: datetime, with_others: bool) -> str:
    if used.name in _AUTHORITIES:
        return 'replace the CA on every host, as "Manual Rotation of CA Certificates" in Kubernetes\' manual says'
    if distribution.traits.renew_certificates:
        return distribution.traits.renew_certificates
    if used.name == "kubelet-server" and used.rotates:
        return "approve the kubelet's request, which `kubectl get csr` lists"
    if used.name == "kubelet.conf":
        return _renewal_for_the_kubelet(used, now)
    if not (used.authority and Path(used.authority).with_suffix(".key").exists()):
        return f"have its CA issue a new {used.file}, since the host has no key to sign one with"
    folder = distribution.installed_layout(with_etcd=False).certificates
    command = f"kubeadm certs renew {'all' if with_others else used.name}"
    command += f" --cert-dir {folder}" if folder != str(layout.PKI) else ""
    needs_restart = with_others or used.name not in _READ_AT_EACH_USE
    return f"{command}, and restart the control plane's static Pods" if needs_restart else command


def _renewal_for_the_kubelet(used: _InUse, now: datetime) -> str:
    if used.rotates and not _invalidity(used, now):
        return "see why the kubelet has not renewed it: journalctl -u kubelet, and kubectl get csr"
    current = layout.KUBELET / "pki/kubelet-client-current.pem"
    rotated = _InUse(used.name, str(current), certificates.read(current), used.authority, rotates=True)
    if not used.rotates and rotated.chain and not _invalidity(rotated, now):
        return f"name {current} as client-certificate and client-key in {layout.KUBELET_CONF}, and restart the kubelet"
    user = used.chain[0].subject.rpartition("CN=")[2]
    return (
        f"move {current.parent}/kubelet-client* aside, replace {layout.KUBELET_CONF} with what"
        f" `kubeadm kubeconfig user --org system:nodes --client-name {user}` prints on a control plane,"
        " and restart the kubelet"
    )
