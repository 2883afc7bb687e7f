"""What kubeadm has set up on this host, read from its own files, since we may not have its configuration."""

from __future__ import annotations

import os
import re
from pathlib import Path

from .._host import programs, runtime
from . import layout, written

_KUBELET_DEFAULTS = (Path("/etc/default/kubelet"), Path("/etc/sysconfig/kubelet"))
_KUBECONFIGS = ("kubelet.conf", "bootstrap-kubelet.conf", "admin.conf")


def find_layout(*, with_etcd: bool) -> layout.Layout:
    authority = written.flag(written.text_of(layout.manifest("kube-apiserver")), "client-ca-file")
    authority = authority or written.setting(written.text_of(layout.KUBELET_CONFIG), "clientCAFile")
    return layout.Layout(
        certificates=os.path.dirname(authority) or str(layout.CONFIG / "pki"),
        kubelet_root=_kubelet_flag("root-dir") or str(layout.KUBELET),
        etcd_data=etcd_data() if with_etcd else "",
    )


def etcd_data() -> str:
    return etcd_flag("data-dir") or layout.ETCD_DATA


def etcd_flag(name: str) -> str:
    return written.flag(written.text_of(layout.manifest("etcd")), name)


def runtime_socket() -> str:
    files = (layout.KUBELET / "instance-config.yaml", layout.KUBELET_CONFIG)
    configured = (written.setting(written.text_of(file), "containerRuntimeEndpoint") for file in files)
    return runtime.find_socket(_kubelet_flag("container-runtime-endpoint") or next(filter(None, configured), ""))


def has_files() -> bool:
    return bool(find_layout(with_etcd=False).traces())


def fingerprint() -> str:
    """Changes when kubeadm sets the host up anew."""
    files = (layout.KUBELET_FLAGS, layout.manifest("etcd"))
    return " ".join(str(file.stat().st_mtime_ns) if file.exists() else "-" for file in files)


def authorities() -> list[str]:
    """The CAs that it trusts, also if its join has failed before there was a kubelet.conf."""
    found = (written.authorities(written.text_of(layout.CONFIG / name)) for name in _KUBECONFIGS)
    return next(filter(None, found), [])


def kubeadm_runs() -> bool:
    return any(os.path.basename(argv[0]) == "kubeadm" for argv in programs.running().values())


def _kubelet_flag(name: str) -> str:
    text = "\n".join(map(written.text_of, (layout.KUBELET_FLAGS, *_KUBELET_DEFAULTS)))
    return written.flag(re.sub(r"(?m)^\s*#.*$", "", text), name).strip("'")
