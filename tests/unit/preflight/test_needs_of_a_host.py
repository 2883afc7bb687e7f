"""The runtime, the endpoint's name, and what newer releases ask for. The host's programs are scripted."""

import socket
from types import SimpleNamespace

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._distributions.kubeadm import preflight
from ansible_collections.cleanjoin.k8s.plugins.module_utils._distributions.kubeadm.config import CLUSTER, INIT, JOIN
from ansible_collections.cleanjoin.k8s.plugins.module_utils._distributions.kubeadm.distribution import Kubeadm
from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Pending
from ansible_collections.cleanjoin.k8s.plugins.module_utils._host import grpc, kubelet, programs, runtime, services
from ansible_collections.cleanjoin.k8s.plugins.module_utils._preflight import examination, runtimes
from ansible_collections.cleanjoin.k8s.plugins.module_utils._rules.attempt import Candidate, Secrets
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._joining import _plan, _preflight

from tests.support.surveyed import SETTINGS, blank, cluster, joined

SOCKETS = {"containerd": "/run/containerd/containerd.sock", "crio": "/run/crio/crio.sock"}
DOCKERS = '# disabled_plugins = []\ndisabled_plugins = ["cri"]\n'


def examined(kind="worker", target=None, **documents):
    given = [{"apiVersion": "kubeadm.k8s.io/v1beta4", "kind": name, **fields} for name, fields in documents.items()]
    return Kubeadm().examination(Candidate(kind, "n2", "", Secrets("", "", given), "my.yaml"), target)


@pytest.mark.parametrize(
    ("units", "sockets", "named", "config", "words"),
    [
        ({"containerd": "inactive"}, [], "", "", "containerd.service is not running: it is inactive"),
        ({"containerd": "failed"}, ["containerd"], "", "", "containerd.service is not running: it is failed"),
        ({"containerd": "inactive"}, [], "containerd", "", "containerd.service is not running"),
        ({"crio": "activating"}, [], "", "", "crio.service is not running"),
        ({"containerd": "active", "cri-docker": "inactive"}, ["containerd"], "", DOCKERS, "cri-docker.service is not"),
        ({"containerd": "active"}, ["containerd"], "", DOCKERS, "CRI plugin is disabled"),
        ({"containerd": "active"}, ["containerd"], "", '#disabled_plugins = ["cri"]', "whether its CRI plugin has"),
        ({}, [], "", "", "No container runtime is installed"),
        ({"crio": "active"}, ["crio"], "containerd", "", "criSocket of the JoinConfiguration in my.yaml. The host has"),
        ({"crio": "active", "containerd": "active"}, [*SOCKETS], "", "", "Name one in nodeRegistration.criSocket"),
    ],
)
def test_why_the_runtime_cannot_be_used(monkeypatch, tmp_path, units, sockets, named, config, words):
    def systemctl(*arguments):
        state = units.get(arguments[-1].removesuffix(".service"))
        running = "running" if state == "active" else "dead"
        return f"LoadState={'loaded' if state else 'not-found'}\nActiveState={state}\nSubState={running}\n"

    def fail(*_):
        raise Pending("it does not answer")

    present = [SOCKETS[it] for it in sockets]
    files = SimpleNamespace(path=SimpleNamespace(exists=lambda path: path.removeprefix("/var") in present))
    (tmp_path / "config.toml").write_text(config)
    monkeypatch.setattr(runtimes, "CONTAINERD_CONFIG", tmp_path / "config.toml")
    monkeypatch.setattr(services, "systemctl", systemctl)
    monkeypatch.setattr(grpc, "call", fail)
    monkeypatch.setattr(runtime, "_accepts", bool)
    for module in (runtime, runtimes):
        monkeypatch.setattr(module, "os", files)

    join = {"nodeRegistration": {"criSocket": named and f"unix:///var{SOCKETS[named]}"}}
    [problem] = examination.findings(examined(**{JOIN: join})._runtime)

    assert words in problem
    assert ("criSocket" in problem) == ("criSocket" in words)


@pytest.mark.parametrize(
    ("kind", "server", "configured", "proxy", "origin"),
    [
        ("bootstrap", "", "gone:6443", "", "controlPlaneEndpoint of the ClusterConfiguration in my.yaml"),
        ("worker", "", "gone", "", "in my.yaml"),
        ("worker", "gone:6443", "gone:6443", "", "in the ConfigMap kubeadm-config"),
        ("worker", "gone:6443", "lb:6443", "", "cluster-info"),
        ("control_plane", "lb:6443", "gone:6443", "", "in the ConfigMap kubeadm-config"),
        ("worker", "lb:6443", "gone:6443", "", ""),
        ("bootstrap", "", "gone:6443", "proxy:3128", ""),
        ("bootstrap", "", "https://lb:6443", "", ""),  # kubeadm says what is wrong with that.
        ("bootstrap", "", "", "", ""),
    ],
)
def test_the_endpoint_must_resolve(monkeypatch, kind, server, configured, proxy, origin):
    def resolve(name, port):
        if name != "lb":
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return [(0, 0, 0, "", ("192.0.2.1", port))]

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    monkeypatch.setattr(preflight.reach, "of_endpoint", lambda *_: [])
    monkeypatch.setattr(preflight.os, "environ", {"HTTPS_PROXY": proxy})
    stored = {"controlPlaneEndpoint": configured}
    target = server and SimpleNamespace(
        configuration=stored, server=f"https://{server}", authority_data="", own_server=""
    )

    found = examined(kind, target or None, **{CLUSTER: {} if server else stored})._endpoint()

    assert ["does not resolve on this host" in it and origin in it for it in found] == [True] * bool(origin)


@pytest.fixture
def install(monkeypatch, tmp_path):
    def on_cgroup_v1(version):
        monkeypatch.setattr(preflight.shutil, "which", str)
        monkeypatch.setattr(programs, "run", lambda _: version)
        monkeypatch.setattr(kubelet, "environment", dict)
        monkeypatch.setattr(preflight, "CGROUP_V2", tmp_path / "cgroup.controllers")

    return on_cgroup_v1


@pytest.mark.parametrize(("version", "warnings"), [("v1.37.9", 0), ("v1.38.0", 1)])
def test_a_version_that_we_do_not_know_is_a_warning(install, version, warnings):
    install(version)
    found = [*examined("bootstrap")._versions()]
    assert [isinstance(it, examination.Caution) and version in it for it in found] == [True] * warnings


def test_a_skew_names_where_the_version_comes_from(install):
    install("v1.34.3")
    old = {"kubernetesVersion": "v1.33.0"}
    [in_file] = examined("bootstrap", **{CLUSTER: old})._versions()
    [stored] = examined("worker", SimpleNamespace(configuration=old))._versions()
    assert "kubernetesVersion of the ClusterConfiguration in my.yaml" in in_file
    assert "in the ConfigMap kubeadm-config" in stored


IGNORING = {"nodeRegistration": {"ignorePreflightErrors": ["SystemVerification"]}}
ALLOWING = {"KubeletConfiguration": {"failCgroupV1": False}}


def as_surveyed(name, kind, settings=SETTINGS, **documents):
    host = examined(kind, **documents)
    host._cgroups()
    return blank(name, settings=settings, **host._facts)


def needs(decision):
    assert decision.kind or "It has cgroup v1" in decision.cause
    return [it for it in ("failCgroupV1: false", "SystemVerification") if it in decision.cause]


def test_a_founder_on_cgroup_v1_needs_both_settings_from_1_35(install):
    def lacking(**documents):
        return needs(_plan.bootstrap([as_surveyed("cp1", "bootstrap", **documents)])["cp1"])

    install("v1.34.3")
    assert lacking() == []
    install("v1.35.0")
    assert lacking() == ["failCgroupV1: false", "SystemVerification"]
    assert lacking(**{INIT: IGNORING}) == ["failCgroupV1: false"]
    assert lacking(**ALLOWING) == ["SystemVerification"]
    assert lacking(**{INIT: IGNORING}, **ALLOWING) == []
    preflight.CGROUP_V2.touch()
    assert lacking() == []


def test_a_joiner_on_cgroup_v1_goes_by_the_cluster_its_patches_and_its_flags(install, tmp_path):
    def lacking(*, forbids=True, **join):
        first = joined("cp1", cluster=cluster(), forbids_cgroup_v1=forbids)
        return needs(
            _plan.join([first, as_surveyed("w2", "worker", **{JOIN: IGNORING | join}, **ALLOWING)], [], "")["w2"]
        )

    install("v1.35.0")
    assert lacking() == ["failCgroupV1: false"]
    assert lacking(forbids=False) == []
    flag = {"kubeletExtraArgs": [{"name": "fail-cgroupv1", "value": "false"}]}
    assert lacking(nodeRegistration=IGNORING["nodeRegistration"] | flag) == []
    for patch, left in (
        ("# failCgroupV1: false\nmaxPods: 7", ["failCgroupV1: false"]),
        ("failCgroupV1: false", []),
        ('[{"op": "add", "path": "/failCgroupV1", "value": false}]', []),
    ):
        (tmp_path / "kubeletconfiguration.yaml").write_text(patch)
        assert lacking(patches={"directory": str(tmp_path)}) == left


def test_join_tasks_on_cgroup_v1_get_only_a_warning(install):
    install("v1.35.0")
    hosts = [joined("cp1", cluster=cluster()), as_surveyed("w2", "worker", SETTINGS | {"join_tasks": "join.yml"})]
    assert _plan.join(hosts, [], "")["w2"].kind == "worker"
    assert "SystemVerification" in _preflight.cautions(hosts[1], hosts)[0]
