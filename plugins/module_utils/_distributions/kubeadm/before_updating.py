"""What an update would be on this host, what speaks against it, and the images and packages that it needs."""

from __future__ import annotations

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ... import _progress
from ..._attempt import journal as journals
from ..._attempt.stored import Unreadable
from ..._errors import Failure, Refusal
from ..._host import disk, files, layout, packages, programs, runtime, written
from ..._kube import local as kube
from ..._preflight import components as stored_components
from ..._preflight import versions
from ..._rules import differences, releases
from ..._rules.attempt import KUBEADM_CONFIG
from ..._rules.differences import Comparison
from ..._rules.update import API_SERVER, ETCD, KUBEADM, KUBECTL, KUBELET, Configuration, Examined, Request
from . import config, named_files, phases, rendering, subject_names
from .distribution import Kubeadm
from .preflight import CGROUP_V2
from .rendering import Renderer, file_of, settings_in

REMOVED_APIS = "RemovedAPIs"  # in ignorePreflightErrors

_VERSION_OF = {KUBEADM: ("version", "--output=short"), KUBELET: ("--version",), KUBECTL: ("version", "--client")}
_KUBE_PROXY = "/apis/apps/v1/namespaces/kube-system/daemonsets/kube-proxy"
_MOST_SHOWN = 10


def describe() -> dict[str, Any]:
    """For the survey, on a control plane whose cluster answers."""
    api = kube.connect_local()
    containers = config.lookup(api.get(_KUBE_PROXY) or {}, "spec", "template", "spec", "containers") or [{}]
    return {
        **stored_components.describe(api),
        "proxy_tag": releases.tag_of(containers[0].get("image", "")),
        "tags": {it: rendering.tag_of(it) for it in rendering.components() if it != KUBELET},
    }


def version_of(program: str) -> str:
    return releases.in_words(releases.of(programs.run([program, *_VERSION_OF[program]])))


def examine(request: Request) -> Examined:
    given = request.configuration
    if file_of(API_SERVER).exists():
        documents = [given.upgrade] if request.version else Renderer(given).documents(given.cluster, {})
        if any(documents):
            phases.validate(documents, KUBEADM_CONFIG)
    comparisons = [_compare(it, request) for it in rendering.components()]
    due = [it for it in comparisons if it.component != ETCD or _may_write_etcd(request)]
    edits = [_about_edits(it) for it in due if it.edits and not _is_ours_to_change(it.component, request)]
    where = f"{KUBEADM_CONFIG} and run reconfigure first," if request.version else KUBEADM_CONFIG
    advice = f"Put that into {where} or into a patch. To let it go, set cleanjoin_discard_edits."
    found = Examined(
        changed=False,
        differences={str(file_of(it.component)): it.for_a_diff() for it in comparisons if it.changes},
        seen={it.component: _digests([file_of(it.component)]) for it in comparisons},
        problems=[
            *(f"{unsafe}." for it in due for unsafe in it.unsafe),
            *(problem for it in comparisons for problem in _against_encryption(it, given)),
            *([*edits, advice] if edits and not request.discards_edits else ()),
        ],
        warnings=edits if request.discards_edits else [],
    )
    return (_for_an_upgrade if request.version else _for_a_reconfiguration)(found, comparisons, request)


def prepare(request: Request) -> None:
    """Nothing that the host runs changes."""
    for image in _images(request):
        pull(image, request.configuration, request.timeout)
    due = [name for name, it in _programs(request).items() if it != request.version] if request.version else []
    if due and not request.by_tasks:
        manager = packages.manager_of(due[0], partial(programs.run, timeout=request.timeout))
        _progress.note(f"downloading {', '.join(due)}")
        manager.refresh()
        manager.download(due, request.version)


def pull(image: str, configuration: Configuration, timeout: int) -> None:
    own = runtime.Runtime(Kubeadm().runtime_socket())
    if own.has_image(image):
        return
    if configuration.upgrade_option("imagePullPolicy") == "Never":
        raise Refusal(f"It lacks the image {image}, and imagePullPolicy is Never.")
    _progress.note(f"pulling {image}")
    try:
        own.pull(image, timeout)
    except Failure as failure:
        raise Refusal(f"The image {image} cannot be pulled: {failure}") from failure


def _compare(component: str, request: Request) -> Comparison:
    renderer, file = Renderer(request.configuration), file_of(component)
    # An upgrade's own changes are no edits, so it is compared at the versions that run.
    wanted = renderer.wanted(component, etcd_tag=rendering.tag_of(ETCD) if request.version else None)
    stored = unpatched = renderer.stored(component, patched=False)
    patches = Path(renderer.patches["directory"]).iterdir() if renderer.patches.get("directory") else ()
    if changed := [it.stat().st_mtime for it in patches]:
        with suppress(Failure):  # A patch may fit only the wanted configuration.
            stored = renderer.stored(component, patched=True)
    texts = (file.read_text(), wanted, stored, unpatched)
    live, new, old, bare = (settings_in(component, it) for it in texts)
    return Comparison(component, live, new, old, bare, max(changed, default=0) > file.stat().st_mtime)


def _may_write_etcd(request: Request) -> bool:
    given = request.configuration
    tag = releases.of(config.lookup(given.cluster, "etcd", "local", "imageTag") or "")
    return not request.version or (given.upgrades_etcd and not () < tag <= releases.of(rendering.tag_of(ETCD)))


def _is_ours_to_change(component: str, request: Request) -> bool:
    """A file that an update has written, if the user's documents now say all about it, its patches too."""
    file, says_all = file_of(component), Renderer(request.configuration).own and not request.version
    for folder in journals.folders() if says_all else ():
        with suppress(Unreadable):
            journal = journals.Journal.load(folder.name)
            if journal and journal.update and _digests([file]).items() <= journal.update.written.items():
                return True
    return False


def _about_edits(comparison: Comparison) -> str:
    listed = "; ".join(map(comparison.in_words, comparison.edits[:_MOST_SHOWN]))
    more = "; and more" * (len(comparison.edits) > _MOST_SHOWN)
    return f"{file_of(comparison.component)} is not as kubeadm would write it: {listed}{more}."


def _against_encryption(comparison: Comparison, given: Configuration) -> Iterator[str]:
    """What one API server encrypts, the others and a revert must be able to read."""
    flag = f"--{named_files.ENCRYPTION}"
    if flag not in comparison.changes:
        return
    if flag in comparison.live:
        yield f"{flag} cannot be changed, or what is encrypted may not be read. Edit the file that it names."
        return
    path = named_files.of_joiner(given.cluster, "", {}).get(named_files.ENCRYPTION, {}).get("path", "")
    if path and set(re.findall(r"providers\W+(\w+)", re.sub("#.*", "", written.text_of(Path(path))))) - {"identity"}:
        yield f"{flag} can be added only with `identity` as the first provider. Change their order afterwards."


def _for_a_reconfiguration(found: Examined, comparisons: Sequence[Comparison], request: Request) -> Examined:
    issued = {name: subject_names.issue(name, request.configuration) for name in subject_names.shown_here()}
    names = {name: (subject_names.live(name), subject_names.of_issued(its)) for name, its in issued.items() if its}
    names = {name: both for name, both in names.items() if both[0] != both[1]}  # kubeadm's own stay.
    of_names = {
        str(subject_names.files_of(name)[1]): ["".join(f"{it}\n" for it in sorted(its)) for its in both]
        for name, both in names.items()
    }
    return replace(
        found,
        components=[it.component for it in comparisons if it.changes],
        certificates=[*names],
        differences=found.differences | of_names,
        seen=found.seen | {name: _digests(subject_names.files_of(name)) for name in names},
        is_stored=all(it.wanted == it.stored for it in comparisons),
        warnings=[*found.warnings, *_unapplied_flags(request.configuration)],
    )


def _unapplied_flags(given: Configuration) -> Iterator[str]:
    extra = config.arguments(config.lookup(Renderer(given).own, "nodeRegistration", "kubeletExtraArgs"))
    words = re.split(r'[\s"]', written.text_of(layout.KUBELET_FLAGS))
    # A join adds to these two.
    own = (it for it in extra if it[0] not in ("node-labels", "register-with-taints"))
    if lacking := ", ".join(f"--{name}" for name, value in own if f"--{name}={value}" not in words):
        yield f"kubeletExtraArgs count only at a join, so {lacking} is not applied. Use the KubeletConfiguration."


def _for_an_upgrade(found: Examined, comparisons: Sequence[Comparison], request: Request) -> Examined:
    installed, given = _programs(request), request.configuration
    due = [name for name, it in installed.items() if it != request.version]
    problems = [
        *_dropped(comparisons, releases.of(request.version)),
        *_removed_apis(request),
        *_cgroups(comparisons[-1], request.version),
        *_room_for(due),
    ]
    for name in (it for it in due if not (request.by_tasks or packages.has_installed(it))):
        problems.append(f"{shutil.which(name)} is not from apt or dnf. Give cleanjoin_install_tasks.")
    is_left = shutil.which(KUBECTL) and KUBECTL not in installed
    warnings = [f"{shutil.which(KUBECTL)} is not from apt or dnf, and stays as it is."] if is_left else []
    default_etcd = ""
    if KUBEADM not in due and ETCD in rendering.components():
        default_etcd = releases.tag_of(settings_in(ETCD, Renderer(given).wanted(ETCD, etcd_tag=""))["image"])
    found = replace(found, problems=[*found.problems, *problems], warnings=[*found.warnings, *warnings])
    return replace(found, programs=installed, default_etcd=default_etcd)


def _programs(request: Request) -> dict[str, str]:
    """The cluster needs no kubectl."""
    has_kubectl = shutil.which(KUBECTL) and (request.by_tasks or packages.has_installed(KUBECTL))
    return {name: version_of(name) for name in _VERSION_OF if name != KUBECTL or has_kubectl}


def _dropped(comparisons: Sequence[Comparison], new: releases.Release) -> Iterator[str]:
    flags = differences.flags_in(re.split(r"""[\s"']+""", Kubeadm().kubelet_flags()))
    if "--pod-infra-container-image" in written.text_of(layout.KUBELET_FLAGS):
        flags.pop("--pod-infra-container-image", None)  # kubeadm takes it out of there.
    for it in (it for it in comparisons if it.component != ETCD):
        settings = it.wanted | flags if it.component == KUBELET else it.wanted
        if gone := ", ".join(releases.dropped(it.component, settings, new)):
            yield f"{it.component} {releases.in_words(new)} no longer has {gone}. Take that out first."


def _removed_apis(request: Request) -> Iterator[str]:
    ignored = {it.lower() for it in request.configuration.upgrade_option("ignorePreflightErrors", ())}
    if not file_of(API_SERVER).exists() or ignored & {"all", REMOVED_APIS.lower()}:
        return
    metrics = kube.connect_local().page("/metrics")
    if removed := ", ".join(sorted(set(releases.removed_apis(metrics, releases.of(request.version))))):
        yield (
            f"Its API server has been asked for {removed}, which {request.version} no longer serves. Move those"
            f" clients first. Then add {REMOVED_APIS} to ignorePreflightErrors in an UpgradeConfiguration."
        )


def _cgroups(kubelet: Comparison, version: str) -> Iterator[str]:
    is_allowed = "false" in (kubelet.wanted.get("failCgroupV1"), Kubeadm().flag(KUBELET, "fail-cgroupv1"))
    if versions.shuns_cgroup_v1(version) and not (CGROUP_V2.exists() or is_allowed):
        yield f"It has cgroup v1, on which the kubelet {version} does not run. First set failCgroupV1: false."


def _room_for(due: Sequence[str]) -> Iterator[str]:
    """The earlier programs are kept as they are and as packages, often on etcd's own disk."""
    needed = 4 * sum(Path(shutil.which(it) or it).stat().st_size for it in due)
    if (free := disk.free_space(journals.STORE)) < needed:
        yield f"{journals.STORE} has {free >> 20} MB free, and the way back needs {needed >> 20} MB."


def _images(request: Request) -> Iterator[str]:
    given, renderer = request.configuration, Renderer(request.configuration)
    for component in (it for it in rendering.components() if it != KUBELET):
        settings = settings_in(component, renderer.wanted(component, version=request.version))
        yield from (it for key, it in settings.items() if key.rpartition(".")[2] == "image")
    if request.version and request.has_proxy:
        yield f"{given.cluster.get('imageRepository') or 'registry.k8s.io'}/kube-proxy:v{request.version}"


def _digests(paths: Sequence[Path]) -> dict[str, str]:
    return {str(it): files.digest(str(it)) for it in paths}
