"""What `reconfigure` and `upgrade` find on a host whose files a real kubeadm has written. Nothing runs."""

import copy
import itertools
import json
import os
import subprocess
from dataclasses import replace
from types import SimpleNamespace

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._attempt import journal
from ansible_collections.cleanjoin.k8s.plugins.module_utils._distributions.kubeadm import before_updating, config
from ansible_collections.cleanjoin.k8s.plugins.module_utils._distributions.kubeadm.distribution import Kubeadm
from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Refusal
from ansible_collections.cleanjoin.k8s.plugins.module_utils._host import files, layout
from ansible_collections.cleanjoin.k8s.plugins.module_utils._rules import releases
from ansible_collections.cleanjoin.k8s.plugins.module_utils._rules.update import Configuration, Request, Update

from tests.support.programs import KUBERNETES_VERSION, kubernetes_programs

VERSIONS = ("1.31.4", "1.32.3", "1.33.4", KUBERNETES_VERSION)
V1BETA4 = "kubeadm.k8s.io/v1beta4"
KUBELET = {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration", "maxPods": 50}


class Host:
    def __init__(self, folder):
        self.folder, self.patches = folder, folder / "patches"
        self.patches.mkdir()
        self.stored = {
            "apiVersion": V1BETA4,
            "kind": config.CLUSTER,
            "kubernetesVersion": f"v{KUBERNETES_VERSION}",
            "certificatesDir": str(folder / "pki"),
            "apiServer": {"extraArgs": [{"name": "event-ttl", "value": "30m"}], "certSANs": ["old.test"]},
        }
        self.cluster, self.kubelet = copy.deepcopy(self.stored), dict(KUBELET)

    def set_up(self, version=KUBERNETES_VERSION, sans=(), **environment):
        init = {
            "apiVersion": V1BETA4,
            "kind": config.INIT,
            "localAPIEndpoint": {"advertiseAddress": "192.0.2.7", "bindPort": 7443},
            "nodeRegistration": {"name": "n1", "criSocket": "unix:///unused"},
            "patches": {"directory": str(self.patches)},
        }
        cluster = copy.deepcopy(self.stored)
        cluster["apiServer"]["certSANs"] += sans
        config.set_etcd(cluster, {"initial-cluster-state": "existing"})
        (self.folder / "source").write_text(config.to_text([init, cluster, KUBELET]))
        for phase in ("certs all", "etcd local --dry-run", "control-plane all --dry-run", "kubelet-start --dry-run"):
            argv = [kubernetes_programs(version) / "kubeadm", "init", "phase", *phase.split(), "--config=source"]
            environment["KUBEADM_INIT_DRYRUN_DIR"] = str(self.folder / "out")
            (self.folder / "out").mkdir(exist_ok=True)
            subprocess.run(argv, cwd=self.folder, env=environment, check=True, capture_output=True)
        for file in (*map(layout.manifest, layout.COMPONENTS), layout.KUBELET_CONFIG):
            next((self.folder / "out").rglob(file.name)).rename(file)
        layout.KUBELET_FLAGS.write_text('KUBELET_KUBEADM_ARGS="--hostname-override=n1"\n')

    def patch(self, component, value):
        (self.patches / f"{component}+merge.json").write_text(json.dumps({"metadata": {"labels": {"tier": value}}}))

    def edit(self, component, old, new):
        text = layout.manifest(component).read_text()
        assert old in text
        layout.manifest(component).write_text(text.replace(old, new))

    def flag(self, name, value):
        self.cluster["apiServer"]["extraArgs"].append({"name": name, "value": value})

    def examine(self, join=None, **options):
        join = {"patches": {"directory": str(self.patches)}} if join is None else join
        request = Request(Configuration(self.stored, KUBELET, self.cluster, self.kubelet, join=join), 10)
        return before_updating.examine(replace(request, **options))


@pytest.fixture
def host(tmp_path, monkeypatch):
    (tmp_path / "manifests").mkdir()
    places = {"MANIFESTS": "manifests", "CONFIG": "", "KUBELET_CONFIG": "config.yaml", "KUBELET_FLAGS": "flags.env"}
    for name, file in places.items():
        monkeypatch.setattr(layout, name, tmp_path / file)
    monkeypatch.setattr(journal, "STORE", tmp_path / "store")
    monkeypatch.setattr(Kubeadm, "runtime_socket", lambda _: "/unused")
    monkeypatch.setenv("PATH", f"{kubernetes_programs()}:{os.environ['PATH']}")
    monkeypatch.setenv("https_proxy", "http://127.0.0.1:1")  # Ansible's, which must not get into a manifest
    return Host(tmp_path)


@pytest.mark.parametrize(
    "version", [*(pytest.param(it, marks=pytest.mark.exhaustive) for it in VERSIONS[:-1]), VERSIONS[-1]]
)
def test_nothing_differs_whichever_kubeadm_has_written_the_files(host, version):
    host.patch("etcd", "patched")
    host.set_up(version, HTTP_PROXY="http://127.0.0.1:2")
    found = host.examine()
    assert (found.differences, found.problems, found.is_stored) == ({}, [], True)


def test_each_change_concerns_only_its_own_file_and_shows_no_secret(host):
    host.set_up(sans=["by-hand.test"])
    host.flag("oidc-client-secret", "hunter2")
    host.cluster["apiServer"]["certSANs"] = ["New.test", "2001:DB8:0::1"]
    host.kubelet["maxPods"] = 60

    found = host.examine()

    assert (found.components, found.certificates) == (["kube-apiserver", "kubelet"], ["apiserver"])
    manifest, kubelet, (before, after) = found.differences.values()
    assert (manifest, kubelet) == (
        ["", "--oidc-client-secret: (hidden, and new)\n"],
        ["maxPods: 50\n", "maxPods: 60\n"],
    )
    assert set(before.split()) ^ set(after.split()) == {"old.test", "new.test", "2001:db8::1"}
    assert "by-hand.test" in after


def test_an_edit_is_refused_until_it_is_wanted_or_discarded(host):
    """kubeadm#950"""
    host.set_up()
    host.edit("kube-apiserver", "--event-ttl=30m", "--event-ttl=30m\n    - --v=4")
    host.edit("kube-scheduler", "failureThreshold: 8", "failureThreshold: 80")
    assert [it.partition(": ")[2] for it in host.examine().problems[:2]] == [
        "--v is 4, and would be not set.",
        "livenessProbe.failureThreshold is 80, and would be 8.",
    ]

    host.flag("v", "4")
    found = host.examine(discards_edits=True)
    assert (found.components, found.problems, len(found.warnings)) == (["kube-scheduler"], [], 1)


def test_a_worker_has_only_the_cas_certificate(host):
    host.set_up()
    for file in (*layout.MANIFESTS.iterdir(), *(host.folder / "pki").rglob("*.*")):
        if file.name != "ca.crt":
            file.unlink()
    host.kubelet["maxPods"] = 60
    assert [*host.examine().differences.values()] == [["maxPods: 50\n", "maxPods: 60\n"]]


def test_a_patch_that_we_have_applied_goes_only_if_the_users_documents_say_so(host, monkeypatch):
    host.patch("etcd", "first")
    host.set_up()
    (host.patches / "etcd+merge.json").unlink()
    written = {str(file := layout.manifest("etcd")): files.digest(str(file))}
    monkeypatch.setattr(journal, "folders", lambda: [host.folder])
    monkeypatch.setattr(journal.Journal, "load", lambda _: SimpleNamespace(update=Update([], {}, written=written)))
    monkeypatch.setattr(before_updating, "_removed_apis", lambda _: [])
    assert host.examine().problems == []
    assert "tier is first" in host.examine(version=KUBERNETES_VERSION, by_tasks=True).problems[0]
    assert "tier is first" in host.examine(join={}).problems[0]


def test_a_manifest_as_an_editor_saves_it_is_no_edit(host):
    host.set_up()
    file = layout.manifest("etcd")
    file.write_bytes(f"\ufeff# Do not edit\n{file.read_text()}".replace("\n", "\r\n").encode())
    assert host.examine().differences == {}


def test_a_patch_that_is_newer_than_its_manifest_is_followed_and_an_older_one_drops_no_edit(host):
    host.patch("etcd", "first")
    host.set_up()
    host.patch("etcd", "second")
    found = host.examine()
    assert (found.components, found.problems) == (["etcd"], [])

    host.edit("etcd", "tier: first", "tier: by-hand")
    assert "tier is by-hand, and would be second" in host.examine().problems[0]


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda it: it.flag("etcd-prefix", "/other"), "--etcd-prefix of kube-apiserver"),
        (lambda it: config.set_etcd(it.cluster, {"data-dir": "/mnt"}), "--data-dir of etcd"),
        (lambda it: config.set_etcd(it.cluster, {}, "3.7.0-0"), "image of etcd"),
        (lambda it: it.kubelet.update(cgroupDriver="cgroupfs"), "cgroupDriver of kubelet"),
        (lambda it: it.kubelet.update(clusterDomain="other.test"), "clusterDomain of kubelet"),
        (lambda it: it.flag("service-account-key-file", "/other"), "--service-account-key-file of kube-apiserver"),
    ],
)
def test_what_a_running_cluster_cannot_take_is_refused_by_name(host, change, named):
    host.set_up()
    change(host)
    assert host.examine().problems == [f"{named} cannot be changed in a running cluster."]


def test_a_further_key_for_tokens_may_come(host):
    host.set_up()
    for key in (host.folder / "pki/sa.pub", "/other"):
        host.flag("service-account-key-file", str(key))
    found = host.examine()
    assert (found.components, found.problems) == (["kube-apiserver"], [])


@pytest.mark.parametrize(("tag", "is_refused"), [("", True), ("3.6.99-0", True), ("3.5.16-0", False)])
def test_an_upgrade_minds_an_edit_to_etcd_only_if_it_may_drop_it(host, monkeypatch, tag, is_refused):
    monkeypatch.setattr(before_updating, "_removed_apis", lambda _: [])
    host.set_up()
    host.edit("etcd", "metrics-urls=http://127.0.0.1", "metrics-urls=http://0.0.0.0")
    host.cluster["etcd"] = {"local": {"imageTag": tag}}
    problems = host.examine(version=KUBERNETES_VERSION, by_tasks=True).problems
    assert ["run reconfigure first" in it for it in problems] == [False, True] * is_refused


@pytest.mark.parametrize(("first", "is_refused"), [("identity", False), ("aescbc", True)])
def test_encryption_begins_only_so_that_a_revert_can_read_the_data(host, first, is_refused):
    host.set_up()
    (file := host.folder / "pki/encryption.yaml").write_text(f"resources:\n- providers:  # a\n  - {first}: {{}}\n")
    host.flag("encryption-provider-config", str(file))
    assert bool(host.examine().problems) == is_refused


@pytest.mark.parametrize("document", ["cluster", "kubelet"])
def test_a_mistyped_field_is_refused(host, document):
    host.set_up()
    getattr(host, document)["noSuchField"] = 1
    with pytest.raises(Refusal, match="noSuchField"):
        host.examine()


def test_an_upgrade_names_what_the_new_version_has_dropped(host, monkeypatch):
    """They are in the stored configuration, or kubeadm would not have written them."""
    metrics = 'apiserver_requested_deprecated_apis{group="g",removed_release="%s",resource="%s",version="v1beta1"} 1\n'
    page = metrics % ("1.34", "gone") + metrics % ("1.35", "later") + metrics % ("", "never")
    monkeypatch.setattr(before_updating.kube, "connect_local", lambda: SimpleNamespace(page=lambda _: page))
    host.flag("feature-gates", "APIServerTracing=true, ElasticIndexedJob=true")
    host.stored = host.cluster
    host.set_up()
    layout.KUBELET_FLAGS.write_text('KUBELET_KUBEADM_ARGS="--hostname-override=n1 --register-schedulable=true"\n')

    gate, flag, api = host.examine(version=KUBERNETES_VERSION, by_tasks=True).problems

    assert gate.startswith("kube-apiserver 1.34.3 no longer has the feature gate ElasticIndexedJob.")
    assert flag.startswith("kubelet 1.34.3 no longer has --register-schedulable.")
    assert "asked for gone in g/v1beta1, which" in api


@pytest.mark.exhaustive
@pytest.mark.parametrize(("earlier", "new"), [*itertools.pairwise(VERSIONS)])
def test_the_lists_of_what_is_dropped_agree_with_the_programs(earlier, new, tmp_path):
    def refuses(version, program, argument):
        done = subprocess.run([kubernetes_programs(version) / program, argument, "--help"], capture_output=True)
        return b"unknown flag" in done.stderr + done.stdout

    minor = releases.of(new)[1]
    for program, flags in releases.DROPPED_FLAGS.get(minor, {}).items():
        for flag in (f"--{it}=1" for it in flags):
            assert (refuses(earlier, program, flag), refuses(new, program, flag)) == (False, True), flag
    only_write = ("--master=http://127.0.0.1:1", "--secure-port=0", f"--write-config-to={tmp_path}/unused")
    for gate in releases.DROPPED_GATES[minor]:
        schedulers = (kubernetes_programs(it) / "kube-scheduler" for it in (earlier, new))
        told = [
            subprocess.run([it, f"--feature-gates={gate}=true", *only_write], capture_output=True) for it in schedulers
        ]
        assert [b"unrecognized feature gate" in it.stderr for it in told] == [False, True], gate
