"""The rules behind the checks that a host makes of itself. tests/scenarios/test_preflight.py has them on real hosts."""

import socket
from types import SimpleNamespace

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._distributions.kubeadm import named_files, phases, preflight
from ansible_collections.cleanjoin.k8s.plugins.module_utils._distributions.kubeadm.distribution import Kubeadm
from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Refusal
from ansible_collections.cleanjoin.k8s.plugins.module_utils._host import (
    endpoint,
    grpc,
    kubelet,
    layout,
    manifests,
    network,
    programs,
    runtime,
    services,
)
from ansible_collections.cleanjoin.k8s.plugins.module_utils._preflight import examination, proxies, versions
from ansible_collections.cleanjoin.k8s.plugins.module_utils._protobuf import encode
from ansible_collections.cleanjoin.k8s.plugins.module_utils._rules.attempt import Candidate, Secrets


@pytest.mark.parametrize(
    ("destination", "covers", "misses"),
    [
        ("10.0.0.1:6443", "10.0.0.1", "10.0.0.10"),
        ("10.0.0.1:6443", "localhost, 10.0.0.0/24", "10.0.1.0/24"),
        ("10.0.0.1:6443", "10.0.0.1:6443", "10.0.0.1:443"),
        ("10.0.0.1", "*", "10.0.0.*"),
        ("[fd00::1]:6443", "FD00:0::1", "fd00::2"),
        ("fd00::1", "fd00::/64", "10.0.0.0/8"),
        ("10.96.0.0/12", "10.0.0.0/8", "10.97.0.1"),
        ("k8s.example.com:6443", "example.com", "ample.com"),
        ("k8s.example.com:6443", ".example.com", ".k8s.example.com"),
        ("k8s.example.com:6443", "*.Example.com", "example.com:x,[,"),
    ],
)
def test_no_proxy_is_read_as_go_reads_it(destination, covers, misses):
    assert proxies.diverted({"https_proxy": "p", "no_proxy": covers}, [destination]) == []
    assert proxies.diverted({"https_proxy": "p", "no_proxy": misses}, [destination]) == [destination]


def test_only_an_https_proxy_diverts_and_never_loopback():
    assert proxies.diverted({"HTTP_PROXY": "p"}, ["10.0.0.1"]) == []
    assert proxies.diverted({"HTTPS_PROXY": "p"}, ["localhost:6443", "127.0.0.1:6443", "[::1]:6443"]) == []
    assert proxies.diverted({"HTTPS_PROXY": "p", "NO_PROXY": "a", "no_proxy": "b"}, ["a", "b"]) == ["b"]


def test_version_skew():
    def allowed(rule, **options):
        return [minor for minor in range(28, 38) if not [*rule(f"v1.{minor}.0", "v1.34.3+vendor.1", **options)]]

    assert allowed(versions.against_kubelet) == [31, 32, 33, 34]
    assert allowed(versions.against_kubeadm, control_plane=True) == [34, 35]
    assert allowed(versions.against_kubeadm, control_plane=False) == [31, 32, 33, 34, 35]
    assert versions.is_exact("v1.34.3")
    assert not versions.is_exact("stable-1.34")


MANIFEST = """\
spec:
  containers:
  - command:
    - --audit-log-path=/conf/audit.log
    - --client-ca-file=/etc/kubernetes/pki/ca.crt
    - --encryption-provider-config=/conf/keys.yaml
    - --etcd-prefix=/registry
    - --oidc-ca-file=/etc/kubernetes/pki/oidc.crt
    - --service-account-signing-key-file=/etc/kubernetes/pki/sa.key
    volumeMounts:
    - mountPath: /conf
      name: conf
      readOnly: true
    - mountPath: /etc/kubernetes/pki
      name: k8s-certs
  volumes:
  - hostPath:
      path: {0}/conf
      type: DirectoryOrCreate
    name: conf
  - hostPath:
      path: {0}/pki
    name: k8s-certs
"""


def files_of_manifest(folder):
    (folder / "manifest").write_text(MANIFEST.format(folder))
    return named_files.of_manifest(manifests.read(folder / "manifest"))


@pytest.fixture
def keys(tmp_path):
    (tmp_path / "conf").mkdir()
    (tmp_path / "conf/keys.yaml").write_text("secret: one\n")
    return tmp_path / "conf/keys.yaml"


def test_the_files_of_a_manifest_are_its_inputs_that_kubeadm_does_not_make(tmp_path, keys):
    found = files_of_manifest(tmp_path)
    assert {flag: (file["path"], bool(file["digest"])) for flag, file in found.items()} == {
        "encryption-provider-config": (str(keys), True),
        "oidc-ca-file": (f"{tmp_path}/pki/oidc.crt", False),
    }


@pytest.mark.parametrize(("text", "is_same"), [("# ours\r\nsecret: one  \r\n\r\n", True), ("secret: two\n", False)])
def test_a_digest_ignores_how_the_file_was_saved(tmp_path, keys, text, is_same):
    before = files_of_manifest(tmp_path)
    keys.write_text(text)
    assert (files_of_manifest(tmp_path) == before) == is_same


def test_a_joiner_needs_the_files_of_the_configuration_and_its_patches_but_not_of_a_flag_added_by_hand(tmp_path, keys):
    live = files_of_manifest(tmp_path)
    volumes = [{"hostPath": str(keys), "mountPath": "/keys"}]
    cluster = {"apiServer": {"extraArgs": {"encryption-provider-config": "/keys"}, "extraVolumes": volumes}}

    assert named_files.of_joiner(cluster, "", {}) == {named_files.ENCRYPTION: live[named_files.ENCRYPTION]}
    assert [*named_files.of_joiner({}, "value: --oidc-ca-file=/x", live)] == ["oidc-ca-file"]
    assert named_files.of_joiner({}, "", live) == {}


@pytest.fixture
def worker():
    return Kubeadm().examination(Candidate("worker", "n2", "", Secrets("", "", [])), None)


@pytest.mark.parametrize(
    ("flags", "resolved", "address"),
    [
        ("", ["127.0.1.1"], "10.0.2.15"),
        ("", ["192.168.0.2"], "192.168.0.2"),
        ("", ["172.17.0.1", "192.168.0.2"], ""),
        ("--node-ip 192.168.0.2,fd00::2", ["172.17.0.1"], "192.168.0.2"),
        ("--cloud-provider=external", [], ""),
    ],
)
def test_a_workers_address_is_the_kubelets_choice_or_is_not_guessed(worker, monkeypatch, flags, resolved, address):
    monkeypatch.setattr(network, "addresses", lambda: ["10.0.2.15", "172.17.0.1", "192.168.0.2"])
    monkeypatch.setattr(network, "default_address", lambda: "10.0.2.15")
    monkeypatch.setattr(endpoint, "addresses_of", lambda _: resolved)
    monkeypatch.setattr(kubelet, "environment", lambda: {"KUBELET_EXTRA_ARGS": flags})
    worker._address()
    assert worker._facts["address"] == address


@pytest.mark.parametrize(
    ("is_ready", "pod_state", "words"), [(1, 1, ""), (0, 1, "is not ready: disk on fire"), (1, 0, "for good: web")]
)
def test_the_runtime_must_be_ready_and_idle_but_needs_no_network(worker, monkeypatch, is_ready, pod_state, words):
    conditions = encode((1, "NetworkReady")), encode((1, "RuntimeReady"), (2, is_ready), (4, "disk on fire"))
    replies = {
        "Status": encode((1, encode(*((1, it) for it in conditions)))),
        "ListPodSandbox": encode((1, encode((2, encode((1, "web"))), (3, pod_state)))),
    }
    monkeypatch.setattr(runtime, "find_socket", str)
    monkeypatch.setattr(grpc, "call", lambda _, method, *__: replies[method.rpartition("/")[2]])
    assert [words in problem for problem in worker._runtime()] == [True] * bool(words)


@pytest.mark.parametrize(("version", "problems"), [("v1.30.9", 1), ("v1.31.0", 0)])
def test_a_successor_with_too_old_a_kubeadm_is_refused_before_its_old_identity_goes(
    worker, monkeypatch, version, problems
):
    monkeypatch.setattr(preflight.shutil, "which", str)
    monkeypatch.setattr(phases, "version", lambda: version)
    monkeypatch.setattr(phases, "validate", lambda *_: None)
    assert ["too old" in it for it in worker.of_a_successor(is_blank=False)["problems"]] == [True] * problems


def test_the_socket_of_a_runtime_that_has_gone_is_no_second_runtime(monkeypatch, tmp_path):
    paths = [str(tmp_path / name) for name in ("old", "new")]
    monkeypatch.setattr(runtime, "_KNOWN_SOCKETS", paths)
    with socket.create_server(paths[1], family=socket.AF_UNIX):
        with socket.create_server(paths[0], family=socket.AF_UNIX), pytest.raises(Refusal, match="Several"):
            runtime.find_socket("")
        assert runtime.find_socket("") == paths[1]


def test_the_patches_must_be_on_the_host(monkeypatch, tmp_path):
    monkeypatch.setattr(preflight.shutil, "which", lambda _: None)
    join = {"apiVersion": "v1beta4", "kind": "JoinConfiguration", "patches": {"directory": str(tmp_path / "patches")}}
    host = Kubeadm().examination(Candidate("worker", "n2", "", Secrets("", "", [join])), None)

    [problem] = host._input()
    assert f"The patches directory {tmp_path}/patches" in problem
    (tmp_path / "patches").mkdir()
    assert [*host._input()] == []


@pytest.mark.parametrize(("state", "problems"), [("not-found", 1), ("masked", 1), ("loaded", 0)])
def test_the_kubelet_must_have_its_unit(worker, monkeypatch, state, problems):
    monkeypatch.setattr(preflight.shutil, "which", str)
    monkeypatch.setattr(services, "systemctl", lambda *_: f"LoadState={state}\nActiveState=inactive\nUnitFileState=\n")
    found = examination.findings(worker._programs)
    assert [f"kubelet.service is {state}" in it for it in found] == [True] * problems


@pytest.mark.parametrize(("second_source", "problems"), [("10.1.0.2", 1), ("", 1), ("10.0.0.2", 0)])
def test_a_control_plane_must_reach_all_members_from_one_address(monkeypatch, second_source, problems):
    monkeypatch.setattr(network, "_source_for", {"10.0.0.1": "10.0.0.2", "10.1.0.3": second_source}.get)
    target = SimpleNamespace(configuration={}, member_addresses=["10.0.0.1", "10.1.0.3"])
    host = Kubeadm().examination(Candidate("control_plane", "n2", "", Secrets("", "", [])), target)
    assert ["address is ambiguous" in it for it in examination.findings(host._address)] == [True] * problems


@pytest.mark.parametrize(
    ("check", "name"),
    [("_versions", "KubeletVersion"), ("_proxies", "HTTPProxy"), ("_leftovers", "FileAvailable-{}-ca.crt")],
)
def test_what_kubeadm_is_told_to_ignore_is_no_problem(monkeypatch, tmp_path, check, name):
    (tmp_path / "ca.crt").touch()
    monkeypatch.setattr(layout, "PKI", tmp_path)
    monkeypatch.setattr(layout.Layout, "traces", lambda _: [])
    monkeypatch.setattr(preflight.shutil, "which", str)
    monkeypatch.setattr(programs, "run", lambda argv: "v1.34.3" if argv[0] == "kubeadm" else "Kubernetes v1.35.0")
    monkeypatch.setattr(kubelet, "environment", lambda: {"HTTPS_PROXY": "proxy"})
    monkeypatch.setattr(preflight.reach, "is_relayed", lambda *_: False)
    target = SimpleNamespace(configuration={}, member_addresses=[], server="https://lb:6443", own_server="")

    def problems(*ignored):
        join = {"apiVersion": "v1beta4", "kind": "JoinConfiguration"}
        join["nodeRegistration"] = {"ignorePreflightErrors": [*ignored]}
        host = Kubeadm().examination(Candidate("worker", "n2", "", Secrets("", "", [join])), target)
        return [it for it in getattr(host, check)() if not isinstance(it, examination.Caution)]

    assert problems("Swap") != []
    assert problems(name.format(str(tmp_path).replace("/", "-"))) == []


def test_the_snaps_settings_are_refused_for_kubeadm(monkeypatch):
    monkeypatch.setattr(preflight.shutil, "which", lambda _: None)
    [problem] = Kubeadm().examination(Candidate("worker", "n2", "", Secrets("", "", [], {"worker": {}})), None)._input()
    assert "cleanjoin_snap_config means nothing" in problem
