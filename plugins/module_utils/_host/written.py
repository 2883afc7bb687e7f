"""Read and amend the files that kubeadm writes."""

from __future__ import annotations

import base64
import hashlib
import re
from pathlib import Path

from .. import _yaml


def text_of(path: Path) -> str:
    try:
        return path.read_text()
    except FileNotFoundError:
        return ""


def setting(text: str, key: str) -> str:
    """The first plain value of `key`, at any depth."""
    match = re.search(rf"^[ -]*{re.escape(key)}: (.+)$", text, re.MULTILINE)
    return match[1].strip("\"' ") if match else ""


def authorities(kubeconfig: str) -> list[str]:
    """A short fingerprint for each CA that a kubeconfig trusts."""
    data, path = setting(kubeconfig, "certificate-authority-data"), setting(kubeconfig, "certificate-authority")
    bundle = text_of(Path(path)) if path else base64.b64decode(data).decode()
    bodies = re.findall(r"BEGIN CERTIFICATE-+([^-]+)", bundle)
    return [hashlib.sha256(base64.b64decode(body)).hexdigest()[:16] for body in bodies]


def flag(flags: str, name: str) -> str:
    values: list[str] = re.findall(rf'--{name}=([^\s"]*)', flags)
    return values[-1] if values else ""


def without_item(flags: str, name: str, item: str) -> str:
    """Take `item` out of a flag's comma-separated list, and the flag too if that empties it."""

    def shorten(match: re.Match[str]) -> str:
        rest = [other for other in match[2].split(",") if other != item]
        return f"{match[1]}--{name}={','.join(rest)}" if rest else ""

    return re.sub(rf'( ?)--{name}=([^\s"]*)', shorten, flags).replace('=" ', '="')


def configured_taints(kubelet_config: str) -> list[dict[str, str]]:
    """The entries of registerWithTaints."""
    taints = (_yaml.load(kubelet_config) or {}).get("registerWithTaints") or ()
    return [{key: taint[key] for key in ("key", "value", "effect") if taint.get(key)} for taint in taints]
