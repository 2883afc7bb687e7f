"""How a manifest or a kubelet's configuration would change, and whose edit that would drop. No I/O."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._redaction import masked, shown
from . import releases
from .update import API_SERVER, ETCD, KUBELET

Settings = dict[str, str]

# These differ with the release of kubeadm that has written a file, or with the folders that the host had then.
_INCIDENTAL = re.compile(
    r"ports\..*|\w+Probe\.httpGet\.(path|port)|(spec\.volumes|volumeMounts)\.([a-z-]*ca-certificates|etc-pki[a-z-]*)\..*"
)
_ALSO_INCIDENTAL = {
    ETCD: r"--(experimental-initial-corrupt-check|(experimental-)?watch-progress-notify-interval|snapshot-count)",
    "kube-scheduler": r"readinessProbe\..*",
    KUBELET: r"containerRuntimeEndpoint",
}
_KUBEADMS_ETCD_GATE = "InitialCorruptCheck=true"
_FIXED = {
    ETCD: (
        *("--data-dir", "--wal-dir", "spec.volumes.etcd-data.hostPath.path", "--force-new-cluster"),
        *("--initial-advertise-peer-urls", "--trusted-ca-file", "--peer-trusted-ca-file"),
    ),
    API_SERVER: (
        *("--service-cluster-ip-range", "--advertise-address", "--secure-port", "--etcd-prefix"),
        *("--client-ca-file", "--service-account-signing-key-file"),
    ),
    "kube-controller-manager": (
        *("--cluster-cidr", "--service-cluster-ip-range", "--root-ca-file", "--cluster-signing-cert-file"),
        *("--cluster-signing-key-file", "--service-account-private-key-file"),
        *("--node-cidr-mask-size", "--node-cidr-mask-size-ipv4", "--node-cidr-mask-size-ipv6"),
    ),
    KUBELET: ("cgroupDriver", "clusterDomain", "staticPodPath", "authentication.x509.clientCAFile"),
}


def settings_of(component: str, document: Any) -> Settings:
    """Each value by its path, so that order and layout make no difference. A flag's path is its name."""
    return {".".join(path).removeprefix(f"spec.containers.{component}."): it for path, it in _flat(document, ())}


@dataclass(frozen=True)
class Comparison:
    """Of one component's file."""

    component: str
    live: Settings
    wanted: Settings
    stored: Settings  # as kubeadm would write it from the cluster's configuration
    unpatched: Settings  # the same, without the patches
    are_patches_newer: bool = False  # than the file

    @property
    def changes(self) -> list[str]:
        different = (it for it in {*self.live, *self.wanted} if self.live.get(it) != self.wanted.get(it))
        return sorted(it for it in different if not self._is_incidental(it))

    @property
    def edits(self) -> list[str]:
        """The changes to what neither the cluster's configuration nor a patch has put there."""

        def is_explained(key: str) -> bool:
            stored, unpatched = self.stored.get(key), self.unpatched.get(key)
            return self.live.get(key) in (stored, unpatched) or (self.are_patches_newer and stored != unpatched)

        return [it for it in self.changes if not (is_explained(it) or self._is_kubeadms(it))]

    @property
    def unsafe(self) -> Iterator[str]:
        """The changes that a running cluster cannot take, in words."""
        for key in self.changes:
            if self._is_fixed(key):
                advice = ". To keep it as it has been edited, put it into the configuration or a patch"
                yield f"{key} of {self.component} cannot be changed in a running cluster{advice * (key in self.edits)}"

    def in_words(self, key: str) -> str:
        live, wanted = (_value(key, it) if key in it else "not set" for it in (self.live, self.wanted))
        return f"{shown(key)} is {live}, and would be {wanted}"

    def for_a_diff(self) -> list[str]:
        """What changes, as it is and as it would be."""
        return [
            "".join(f"{shown(key)}: {_value(key, settings, hidden)}\n" for key in self.changes if key in settings)
            for settings, hidden in ((self.live, "hidden"), (self.wanted, "hidden, and new"))
        ]

    def _is_fixed(self, key: str) -> bool:
        if (self.component, key) == (API_SERVER, "--service-account-key-file"):  # A further one may come.
            return not set(self.live.get(key, "").split(", ")) <= {"", *self.wanted.get(key, "").split(", ")}
        return key in _FIXED.get(self.component, ()) or (key == "image" and self._is_another_minor)

    @property
    def _is_another_minor(self) -> bool:
        live, wanted = (releases.of(releases.tag_of(it.get("image", "")))[:2] for it in (self.live, self.wanted))
        return bool(live and wanted) and live != wanted

    def _is_incidental(self, key: str) -> bool:
        """It is no reason for a restart, unless the user asks for it."""
        return self._is_kubeadms(key) and self.wanted.get(key) == self.unpatched.get(key)

    def _is_kubeadms(self, key: str) -> bool:
        if (self.component, key) == (ETCD, "--feature-gates"):
            return self.live.get(key) in (None, _KUBEADMS_ETCD_GATE)
        return bool(_INCIDENTAL.fullmatch(key) or re.fullmatch(_ALSO_INCIDENTAL.get(self.component, ""), key))


def _flat(value: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _flat(inner, (*path, str(key)))
    elif isinstance(value, list) and path[-1:] in (("command",), ("args",)):
        yield from (((*path[:-1], name), given) for name, given in flags_in(value).items())
    elif isinstance(value, list):
        names = [it.get("name") if isinstance(it, Mapping) else None for it in value]
        has_names = all(names) and len(set(names)) == len(names)
        for number, item in enumerate(value):
            yield from _flat(item, (*path, str(names[number] if has_names else number)))
    elif value not in (None, "", "0s"):  # Each release of kubeadm writes more of these.
        yield path, str(value)


def flags_in(words: Sequence[Any]) -> Settings:
    """One may be given several times."""
    values = defaultdict(list)
    for word in words:
        name, _, value = str(word).partition("=")
        values[name].append(value)
    return {name: ", ".join(its) for name, its in values.items()}


def _value(key: str, settings: Settings, hidden: str = "hidden") -> str:
    value = settings[key]
    is_secret = re.search(r"(^|\.)(env\..*\.value$|staticPodURLHeader)", key) or masked(value, key=key) != value
    return f"({hidden})" if is_secret else value or "empty"
