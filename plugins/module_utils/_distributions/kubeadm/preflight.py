"""The checks of a host that kubeadm is to set up."""

from __future__ import annotations

import os
import re
import shutil
import socket
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from ..._errors import Failure
from ..._etcd.urls import CLIENT_PORT, url_for
from ..._host import endpoint, kubelet, layout, network, programs, runtime, services, written
from ..._host.layout import Layout
from ..._preflight import components, proxies, reach, runtimes, versions
from ..._preflight.examination import Caution, Check, Examination
from ..._rules.attempt import BOOTSTRAP, CONTROL_PLANE, LABEL, TAINT, Candidate, Target
from . import config, named_files, phases
from .config import Documents, Registration
from .distribution import document_kind

CGROUP_V2 = Path("/sys/fs/cgroup/cgroup.controllers")
_CLUSTER_INFO = "the ConfigMap kube-public/cluster-info"


class KubeadmExamination(Examination):
    def __init__(self, candidate: Candidate, target: Target | None, folders: Layout, peer_port: int) -> None:
        super().__init__(candidate, target, folders, peer_port)
        self._documents = Documents(candidate.secrets.documents)
        self._kind = document_kind(candidate.kind)
        self._own = self._documents.get(self._kind)
        self._cluster = target.configuration if target else self._documents.get(config.CLUSTER)

    def _checks(self) -> Sequence[Check]:
        return (
            *(self._programs, self._runtime, self._input, self._versions, self._images, self._leftovers),
            *(self._endpoint, self._proxies, self._named_files, self._cgroups, self._phases),
        )

    def _successors_checks(self, is_blank: bool) -> Sequence[Check]:
        own = (self._input, self._phases, *((self._programs, self._runtime) if is_blank else ()))
        if not self._target:
            return (*own, self._age)
        return (*own, self._versions, self._images, self._unresolved_endpoints, self._named_files, self._cgroups)

    def _members_ports(self) -> dict[int, str]:
        return self._etcd_ports(CLIENT_PORT)

    def _api_port(self) -> int:
        return self._documents.api_port(self._kind)

    def _programs(self) -> Iterator[str]:
        needed = ("kubeadm", "kubelet", "systemctl", *(("kubectl",) if self._is_control_plane else ()))
        yield from (f"{it} is not installed. Install it, in root's PATH." for it in needed if not shutil.which(it))
        if shutil.which("systemctl"):
            services.state(kubelet.UNIT)

    def _runtime(self) -> Iterator[str]:
        try:
            complaint, pods = self._cri.complaint(), self._cri.pods()
        except Failure as failure:
            configured = self._documents.runtime_socket(self._kind)
            yield runtimes.why_unusable(failure, configured, self._own_field("nodeRegistration.criSocket"))
            return
        if complaint:
            yield f"The container runtime is not ready: {complaint}. See its log."
        if running := ", ".join(pod.name for pod in pods if pod.running):
            yield f"Pods run here, and a new kubelet would remove them for good: {running}. Remove them first."

    def _input(self) -> Iterator[str]:
        candidate, documents = self._candidate, self._documents
        if candidate.secrets.snap_config:
            yield "cleanjoin_snap_config means nothing to kubeadm. Leave it out, or set cleanjoin_distribution."
        patches = config.lookup(self._own, "patches", "directory")
        if patches and not os.path.isdir(str(patches)):
            origin = self._own_field("patches.directory")
            yield f"The patches directory {patches} is not on this host. Copy it there, or correct {origin}."
        if not shutil.which("kubeadm"):
            return
        # The host's name and address have checks of their own, which know where they come from.
        address = candidate.address if candidate.address in network.addresses() else ""
        host = Registration("unused", address, "", f"{LABEL}=x", TAINT)
        join = documents.for_join(host, os.devnull, candidate.secrets.certificate_key if self._is_control_plane else "")
        founding = documents.for_init(host, candidate.secrets.token, "") if candidate.kind == BOOTSTRAP else []
        for document in founding:
            if document["kind"] == config.CLUSTER:
                document.setdefault("kubernetesVersion", self._version)  # or kubeadm would ask the internet
        phases.validate([*founding, join], candidate.source if candidate.secrets.documents else "its own defaults here")

    def _versions(self) -> Iterator[str]:
        if shutil.which("kubeadm") and shutil.which("kubelet"):
            version, is_given = self._version, versions.is_exact(str(self._cluster.get("kubernetesVersion")))
            origin = self._cluster_field("kubernetesVersion") if is_given else "the host's kubeadm"
            origin = f" The cluster's version comes from {origin}."
            yield from map(Caution, versions.unknown({"kubeadm": self._kubeadm, "Kubernetes": version}))
            yield from versions.against_kubeadm(
                self._kubeadm, version, control_plane=self._is_control_plane, origin=origin
            )
            if not self._ignores("KubeletVersion"):
                yield from versions.against_kubelet(self._kubelet, version, origin)

    def _phases(self) -> Iterable[str]:
        if self._candidate.kind == CONTROL_PLANE and shutil.which("kubeadm") and not [*self._age()]:
            self._facts["kubeadm"] = self._kubeadm
            phases.join_phases()
        return ()

    def _cgroups(self) -> Iterable[str]:
        """The controller judges, since it knows what the cluster has stored."""
        with suppress(Failure):  # The checks of the programs and of their versions say why.
            if CGROUP_V2.exists() or not versions.shuns_cgroup_v1(self._kubelet):
                return ()
            if versions.is_newer(self._kubelet, self._version) and not self._ignores("KubeletVersion"):
                return ()
            patches = _text_in(config.lookup(self._own, "patches", "directory"), "kubeletconfiguration")
            local = patches + _text_in(self._kubelet_flag("config-dir"), "")
            is_verified = not (self._ignores("SystemVerification") or "preflight" in str(self._own.get("skipPhases")))
            self._facts["cgroup_v1"] = {
                "kubelet": self._kubelet,
                "kind": self._kind,
                "is_allowed_by_file": self._documents.get(components.KUBELET).get("failCgroupV1") is False,
                "is_allowed_here": self._kubelet_flag("fail-cgroupv1") == "false" or components.allows_cgroup_v1(local),
                "fails_verification": is_verified and versions.shuns_cgroup_v1(self._kubeadm),
            }
        return ()

    def _age(self) -> Iterable[str]:
        return (
            versions.against_kubeadm(self._kubeadm, self._kubeadm, control_plane=False)
            if shutil.which("kubeadm")
            else ()
        )

    def _images(self) -> Iterator[str]:
        never_pulls = config.lookup(self._own, "nodeRegistration", "imagePullPolicy") == "Never"
        missing, sandbox = [], ""
        try:
            if self._is_control_plane:
                needed = self._components_images()
                self._facts["etcd_image"] = "" if "image" in self._patches else needed.get("etcd", "")
                missing = [image for image in needed.values() if not self._cri.has_image(image)]
            sandbox = self._cri.sandbox_image() if never_pulls else ""
            sandbox = "" if not sandbox or self._cri.has_image(sandbox) else sandbox
        except Failure as failure:  # Of any other, the checks of the runtime and of the input say why.
            if self._target and (gate := re.search(r"featureGates: .*", str(failure))):
                yield f"Its kubeadm rejects the ConfigMap kubeadm-config: {gate[0]} Take that gate out of it."
        # Only a pull would tell whether a registry can be reached, and a patch may name another image.
        if missing and never_pulls and "image" not in self._patches:
            yield (
                f"The runtime lacks {', '.join(missing)}, and imagePullPolicy is Never. Import or pull them, or change"
                f" {self._own_field('nodeRegistration.imagePullPolicy')}."
            )
        elif missing:
            yield Caution(f"The runtime lacks {', '.join(missing)}. Pull them first, unless kubeadm can.")
        if sandbox:
            yield Caution(f"The runtime lacks its sandbox image {sandbox}. Import it, unless the runtime can pull it.")

    def _components_images(self) -> dict[str, str]:
        cluster = {**self._cluster, "kubernetesVersion": self._version}
        listed = phases.images(config.for_cluster(cluster, self._facts["address"]))
        by_name = {image.rpartition("/")[2].partition(":")[0]: image for image in listed}
        return {name: image for name, image in by_name.items() if name in layout.COMPONENTS}

    def _endpoint(self) -> Iterable[str]:
        """That it does not answer is kept apart, since the endpoint's own host may be about to join."""
        unresolved = [*self._unresolved_endpoints()]
        if self._candidate.kind == BOOTSTRAP:
            self._facts.update(endpoint.describe(self._cluster.get("controlPlaneEndpoint") or ""))
        elif self._target:
            server = self._server
            self._facts["is_endpoint"] = server != self._target.server
            if not (unresolved or proxies.diverted(os.environ, [server.partition("//")[2]])):
                origin = "" if self._facts["is_endpoint"] else f" It comes from {_CLUSTER_INFO}."
                problems = reach.of_endpoint(server, self._target.authority_data)
                self._facts["endpoint_problems"] = [problem + origin for problem in problems]
        return unresolved

    def _unresolved_endpoints(self) -> Iterator[str]:
        """A joiner learns it from cluster-info. A control plane's kubeconfigs get the controlPlaneEndpoint."""
        origins = {self._target.server.partition("//")[2]: _CLUSTER_INFO} if self._target else {}
        configured = str(self._cluster.get("controlPlaneEndpoint") or "")
        if self._is_control_plane or not self._target or configured in origins:
            origins[configured] = self._cluster_field("controlPlaneEndpoint")
        for name, origin in origins.items():
            # A proxy resolves it in the host's stead.
            if not proxies.diverted(os.environ, [name]) and (why := endpoint.why_unresolved(name)):
                yield (
                    f"The endpoint {name} does not resolve on this host ({why}). It comes from {origin}."
                    " Add its name to DNS or to /etc/hosts, or correct it."
                )

    def _proxies(self) -> Iterator[str]:
        """kubeadm uses the tasks' environment itself, and copies it into the static Pods."""
        tasks = "the environment of Ansible's tasks"
        for where, environment in ((tasks, dict(os.environ)), ("kubelet.service", self._unit)):
            stand_ins = self._destinations(of_kubelet=where != tasks)
            for destination in proxies.diverted(environment, stand_ins):
                found = f"HTTPS_PROXY in {where} would send traffic for {destination} to a proxy"
                is_moot = self._ignores("HTTPProxy") or not stand_ins[destination]
                if is_moot or reach.is_relayed(proxies.proxy_of(environment), stand_ins[destination]):
                    yield Caution(f"{found}. Unless that is meant, add it to NO_PROXY.")
                else:
                    yield f"{found}, which does not pass it on. Add it to NO_PROXY."
        subnets = ",".join(
            str(config.lookup(self._cluster, "networking", f"{it}Subnet") or "") for it in ("service", "pod")
        )
        called = [*filter(None, subnets.split(",")), *(self._target.member_addresses if self._target else ())]
        if self._is_control_plane and (diverted := ", ".join(proxies.diverted(os.environ, called))):
            yield Caution(f"Its API server would call {diverted} through HTTPS_PROXY. Add that to NO_PROXY.")

    def _leftovers(self) -> Iterator[str]:
        """Beyond the traces that the survey finds."""
        authority = layout.PKI / "ca.crt"
        is_in_the_way = not self._is_control_plane and authority.exists() and not self._folders.traces()
        if is_in_the_way and not self._ignores(f"FileAvailable-{str(authority).replace('/', '-')}"):
            yield f"{authority} is left from an earlier join, and kubeadm refuses a worker that has it. Move it away."

    def _named_files(self) -> Iterator[str]:
        if not self._is_control_plane:
            return
        live = self._target.named_files if self._target else {}
        with suppress(KeyError, TypeError):  # kubeadm says what is wrong with the document.
            self._facts["named_files"] = named_files.of_joiner(self._cluster, self._patches, live)
        for flag, file in self._facts["named_files"].items():
            if not file["digest"]:
                is_stored = flag in dict(config.arguments(config.lookup(self._cluster, "apiServer", "extraArgs")))
                origin = self._cluster_field("apiServer.extraArgs") if is_stored else "one of the host's patches"
                yield (
                    f"{file['path']} is missing, which the API server's --{flag} names. Copy it: kubeadm does not."
                    f" The flag comes from {origin}."
                )

    def _workers_addresses(self, here: list[str], default: str) -> list[str]:
        given = self._kubelet_flag("node-ip").split(",")
        if not set(given).isdisjoint(here):
            is_in_file = given == self._documents.kubelet_flag(self._kind, "node-ip").split(",")
            where = self._own_field("nodeRegistration.kubeletExtraArgs") if is_in_file else "its KUBELET_EXTRA_ARGS"
            self._facts["address_origin"] = f"node-ip in {where}"
        resolved = [it for it in endpoint.addresses_of(self._node_name) if it in here]
        is_uncertain = self._kubelet_flag("cloud-provider") or len(resolved) > 1
        return given if is_uncertain else [*given, *resolved, default]

    def _kubelet_flag(self, name: str) -> str:
        extra = self._unit.get("KUBELET_EXTRA_ARGS", "").replace(f"--{name} ", f"--{name}=")
        return written.flag(extra, name) or self._documents.kubelet_flag(self._kind, name)

    def _destinations(self, *, of_kubelet: bool) -> dict[str, str]:
        """Each with where something answers now, if anywhere. Our listener stands in for an API server to come."""
        address, server = self._facts["address"], self._server.partition("//")[2]
        own = url_for(address, layout.KUBELET_PORT).partition("//")[2] if self._facts["listener"] else ""
        found = {server: server if self._target else own} if server else {}
        if address and self._is_control_plane and (not of_kubelet or versions.has_local_kubelet(self._version)):
            found[address] = own
        return found

    def _ignores(self, check: str) -> bool:
        """Where kubeadm has the same check, and the user has told it not to mind."""
        ignored = config.lookup(self._own, "nodeRegistration", "ignorePreflightErrors")
        return isinstance(ignored, list) and not {"all", check.lower()}.isdisjoint(str(it).lower() for it in ignored)

    def _own_field(self, field: str) -> str:
        return f"{field} of the {self._kind} in {self._candidate.source}"

    def _cluster_field(self, field: str) -> str:
        where = "the ConfigMap kubeadm-config" if self._target else self._candidate.source
        return f"{field} of the {config.CLUSTER} in {where}"

    @property
    def _node_name(self) -> str:
        return self._candidate.node_name or socket.gethostname().lower()

    @property
    def _server(self) -> str:
        target = self._target
        if not target:
            return f"https://{self._cluster.get('controlPlaneEndpoint') or ''}"
        return endpoint.to_join_through(target.server, target.own_server, control_plane=self._is_control_plane)

    @cached_property
    def _unit(self) -> dict[str, str]:
        """The kubelet's environment."""
        with suppress(Failure):
            return kubelet.environment()
        return {}

    @property
    def _cri(self) -> runtime.Runtime:
        return runtime.Runtime(runtime.find_socket(self._documents.runtime_socket(self._kind)))

    @property
    def _patches(self) -> str:
        return _text_in(config.lookup(self._own, "patches", "directory"), *layout.COMPONENTS)

    @cached_property
    def _kubelet(self) -> str:
        return programs.run(["kubelet", "--version"]).strip().rpartition(" ")[2]

    @cached_property
    def _kubeadm(self) -> str:
        return phases.version()

    @property
    def _version(self) -> str:
        """The cluster's."""
        given = str(self._cluster.get("kubernetesVersion", ""))
        return given if versions.is_exact(given) else self._kubeadm


def _text_in(folder: object, *prefixes: str) -> str:
    files = Path(str(folder)).glob("*") if folder else ()
    return "\n".join(it.read_text(errors="replace") for it in files if it.name.startswith(prefixes) and it.is_file())
