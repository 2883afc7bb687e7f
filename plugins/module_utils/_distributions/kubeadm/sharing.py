"""What all hosts share, and what so changes last: kubeadm's ConfigMaps, its RBAC rules and its addons."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ..._errors import Pending
from ..._host import programs
from ..._kube import local as kube
from ..._rules import releases
from ..._rules.update import API_SERVER, Configuration
from ..._waiting import Deadline, wait_for
from . import config, phases
from .config import Document
from .rendering import Renderer


def store(configuration: Configuration, timeout: int) -> None:
    documents = [*Renderer(configuration).documents(configuration.cluster, {}), *filter(None, [configuration.kubelet])]
    with phases.private_folder() as folder:
        source = phases.write_config(folder / "source.yaml", documents)
        kubeadm = phases.of_init(folder, configuration.cluster)
        programs.run([*kubeadm, "upload-config", "all", source, phases.as_admin(folder)], timeout)


def upgrade_addons(configuration: Configuration, version: str, timeout: int) -> None:
    """A kubeadm before 1.32 has no phases here. It goes through all, and finds the control plane upgraded."""

    def require_mirror_pods() -> None:
        """kubeadm would take an earlier one for an API server that lags, and leave the addons out in silence."""
        for pod in kube.connect_local().list("/api/v1/namespaces/kube-system/pods", labels=f"component={API_SERVER}"):
            images = [it["image"] for it in pod["spec"]["containers"] if it["name"] == API_SERVER]
            if any(releases.of(releases.tag_of(it)) not in ((), releases.of(version)) for it in images):
                raise Pending(f"Pod {pod['metadata']['name']} still has {images[0]}")

    wait_for("the API servers' Pods", require_mirror_pods, Deadline(timeout))
    options = {
        "kubernetesVersion": f"v{version}",
        "forceUpgrade": True,  # It would ask.
        "etcdUpgrade": False,
        "certificateRenewal": False,
        "patches": Renderer(configuration).patches or None,
    }
    skipped = ["preflight", "control-plane", "upload-config", "kubelet-config", "post-upgrade"]
    # With several control planes, kubeadm itself upgrades the addons in the last `upgrade node`.
    skipped += [it for it in config.lookup(configuration.upgrade, "node", "skipPhases") or () if it.startswith("addon")]
    with upgrade_command("apply", configuration, options, skipped, as_admin=True) as arguments:
        programs.run(["kubeadm", *arguments], timeout, environment=Renderer(configuration).proxies(API_SERVER))


@contextmanager
def upgrade_command(
    command: str, configuration: Configuration, options: Document, skipped: Sequence[str], *, as_admin: bool
) -> Iterator[list[str]]:
    """The arguments of `kubeadm upgrade COMMAND`, by the user's document and without these phases."""
    theirs, known = configuration.upgrade.get(command) or {}, phases.listed("upgrade", command)
    skip = [*dict.fromkeys([*(it for it in skipped if it in known), *(theirs.get("skipPhases") or ())])]
    document = {
        "apiVersion": config.API_VERSION,
        "kind": config.UPGRADE,
        **configuration.upgrade,
        command: {**theirs, **options, "skipPhases": skip},
    }
    with phases.private_folder() as folder:
        source = phases.write_config(folder / "source.yaml", [document])
        yield ["upgrade", command, source, *([phases.as_admin(folder)] if as_admin else [])]
