"""The look at a control plane, and what is made of it. Its files lie in a folder, and its programs run on loopback."""

import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._attempt import journal
from ansible_collections.cleanjoin.k8s.plugins.module_utils._distributions import choice
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd import local as local_etcd
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd import peers
from ansible_collections.cleanjoin.k8s.plugins.module_utils._host import identity, layout, network, services, written
from ansible_collections.cleanjoin.k8s.plugins.module_utils._kube import local as local_kube
from ansible_collections.cleanjoin.k8s.plugins.module_utils._survey import pki
from ansible_collections.cleanjoin.k8s.plugins.module_utils._survey.look import Look, look
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils import _surveyed
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._joining import _plan
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._repairs import _audit, _leavers, _lineup

from tests.support import surveyed
from tests.support.apiserver import api_server
from tests.support.authority import Authority, in_days
from tests.support.debian_programs import etcd_programs
from tests.support.etcd import Etcd
from tests.support.programs import KUBERNETES_VERSION, collections_path, kubernetes_programs
from tests.support.waiting import until

pytestmark = pytest.mark.xdist_group("survey")

QUOTA = 2_000_000
LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"


@cache
def authority_of(server):
    return Authority.of(*((server.pki.folder / name).read_text() for name in ("ca.crt", "ca.key")))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with api_server(tmp_path_factory.mktemp("apiserver")) as server:
        info = authority_of(server).kubeconfig(server.url, ("", ""))
        stored = f"kubernetesVersion: v{KUBERNETES_VERSION}\ncontrolPlaneEndpoint: 127.0.0.1:{server.port}\n"
        until("kube-public", lambda: server.get("/api/v1/namespaces/kube-public"))
        for space, name, data in (
            ("kube-public", "cluster-info", {"kubeconfig": info}),
            ("kube-system", "kubeadm-config", {"ClusterConfiguration": stored}),
        ):
            server.add(f"/api/v1/namespaces/{space}/configmaps", {"metadata": {"name": name}, "data": data})
        ready = {"type": "Ready", "status": "False", "reason": "KubeletNotReady", "message": "NetworkReady=false"}
        status = {"conditions": [ready], "nodeInfo": {"machineID": "m1", "kubeletVersion": "v1.33.1"}}
        server.add("/api/v1/nodes", {"metadata": {"name": "cp1"}, "status": status})
        yield server


class ControlPlane:
    """Its etcd is not the one that the shared API server stores in, so a test may hurt it."""

    def __init__(self, server, etcd):
        self.server, self.etcd, self.authority = server, etcd, authority_of(server)
        [self.member] = etcd.bootstrap(1, f"--quota-backend-bytes={QUOTA}")
        keys = layout.PKI
        for name in ("apiserver", "etcd/server", "etcd/peer", "etcd/healthcheck-client"):
            self.authority.write(keys / f"{name}.crt")
        for folder in (keys, keys / "etcd"):
            (folder / "ca.crt").write_text(self.authority.pem)
            shutil.copy(server.pki.folder / "ca.key", folder)
        for file in (layout.ADMIN_CONF, layout.KUBELET_CONF):
            self.issue(file.name)
        layout.KUBELET_FLAGS.write_text("--hostname-override=cp1")
        served = {"tls-cert-file": keys / "apiserver.crt", "client-ca-file": keys / "ca.crt"}
        self.set_up("kube-apiserver", {"advertise-address": "127.0.0.1", "secure-port": server.port, **served})
        self.set_up_etcd(self.member.peer_url)

    def set_up(self, component, flags):
        command = "".join(f"    - --{name}={value}\n" for name, value in flags.items())
        layout.manifest(component).write_text(f"spec:\n  containers:\n  - command:\n{command}")

    def set_up_etcd(self, peer_url):
        flags = {"name": "cp1", "data-dir": self.member.data, "listen-client-urls": self.member.client_url}
        flags |= {"initial-advertise-peer-urls": peer_url, "listen-peer-urls": peer_url}
        for prefix, stem in (("", "server"), ("peer-", "peer")):
            files = {"trusted-ca": "ca.crt", "cert": f"{stem}.crt", "key": f"{stem}.key"}
            flags |= {f"{prefix}{kind}-file": layout.PKI / "etcd" / name for kind, name in files.items()}
        self.set_up("etcd", flags)

    def issue(self, name, issuer=None, **dates):
        issuer, file = issuer or self.authority, layout.CONFIG / name
        if file.suffix == ".conf":
            file.write_text(self.authority.kubeconfig(self.server.url, issuer.issue(**dates)))
        else:
            issuer.write(file, **dates)
        return str(file)

    @contextmanager
    def running(self, component, *more):
        kubeconfig = self.server.kubeconfig(layout.CONFIG / "other")
        flags = {"bind-address": "127.0.0.1", "secure-port": urlsplit(self.etcd.reserve_url()).port}
        self.set_up(component, flags)
        argv = [kubernetes_programs() / component, f"--kubeconfig={kubeconfig}", "--permit-address-sharing", *more]
        argv += [f"--{name}={value}" for name, value in flags.items()]
        with subprocess.Popen(argv, env={}, stderr=subprocess.DEVNULL) as process:
            try:
                until(f"{component} lead", lambda: self.server.get(f"{LEASES}/{component}"))
                yield
            finally:
                process.kill()
        self.server.remove(f"{LEASES}/{component}")

    def surveyed(self, **how):
        survey = {**json.loads(json.dumps(look(Look(**how)))), "problem": ""}
        run = {"control_planes": ["cp1"], "hosts": ["cp1"], "distribution": "", "looks": ["cp1"]}
        hostvars = SimpleNamespace(
            raw_get=lambda _: {"__cleanjoin_first_survey": {"results": [survey | {"item": "cp1"}]}}
        )
        return _surveyed.control_planes({"__cleanjoin_run": run, "hostvars": hostvars})

    def audit(self):
        return _audit.audit(_lineup.line_up(self.surveyed(closely=True, for_audit=True)))

    def decide(self, joiner):
        return _plan.join([*self.surveyed(for_joiners=True), surveyed.blank(joiner)], [], "")[joiner]

    def why_it_stays(self):
        return _leavers.plan("remove", _lineup.line_up(self.surveyed(closely=True))).outcomes["cp1"].cause


@pytest.fixture
def root(tmp_path, monkeypatch):
    for name, path in [*vars(layout).items()]:
        if name.isupper() and hasattr(path, "relative_to"):
            monkeypatch.setattr(layout, name, tmp_path / path.relative_to("/"))
    for folder in (layout.MANIFESTS, layout.KUBELET):
        folder.mkdir(parents=True)
    return tmp_path


@pytest.fixture
def host(server, root, monkeypatch):
    monkeypatch.setattr(local_kube, "MANIFEST", str(layout.manifest("kube-apiserver")))
    monkeypatch.setattr(local_etcd, "KUBEADM_FOLDER", layout.CONFIG)
    monkeypatch.setattr(choice, "found_here", lambda: "kubeadm")
    monkeypatch.setattr(journal, "unfinished", lambda: None)
    monkeypatch.setattr(services, "is_running", lambda _: True)
    monkeypatch.setattr(identity, "here", lambda: identity.Machine("m1", socket.gethostname(), ["192.0.2.1"]))
    monkeypatch.setattr(network, "addresses", lambda: ["192.0.2.1"])
    monkeypatch.setattr("ansible_collections.cleanjoin.k8s.plugins.module_utils._host.programs.running", dict)
    with Etcd("3.5", server.pki, root) as etcd:
        yield ControlPlane(server, etcd)


def said(findings, kind):
    return "\n".join(f"{it['message']} {it['command']}" for it in findings if it["kind"] == kind)


def test_the_audit_sees_the_components_the_node_and_the_database(host):
    with host.running("kube-controller-manager", "--controllers=ttl"):
        with host.running("kube-scheduler"):
            found = host.audit()
        assert found["faults"] == []
        # Its kubelet is older, and it is on loopback.
        assert [it["kind"] for it in found["warnings"]] == ["half_upgraded", "node_not_ready", "peer_url"]
        assert "KubeletNotReady: NetworkReady=false" in _audit.to_text(found)
        [row] = found["rows"]
        assert row["components"]["kube-apiserver"]["version"].startswith(f"v{KUBERNETES_VERSION}")
        assert (row["node"]["ready"], row["node"]["version"]) == ("False", "v1.33.1")
        assert (row["database"]["size"], row["database"]["quota"]) == (host.etcd.status(host.member)["dbSize"], QUOTA)

        for key in "ab":
            assert host.etcd.try_ctl("put", key, stdin="x" * int(QUOTA * 0.41)).returncode == 0
        until("the database grow", lambda: host.etcd.status(host.member)["dbSize"] > QUOTA * 0.8)
        found = host.audit()
    assert [fault["kind"] for fault in found["faults"]] == ["no_scheduler"]
    assert "Its kube-scheduler is unwell: it does not answer" in said(found["warnings"], "component_down")
    assert "At its quota of 2.0 MB" in said(found["warnings"], "etcd_size")


@pytest.mark.parametrize(
    ("file", "name"), [("admin.conf", "admin.conf"), ("pki/etcd/healthcheck-client.crt", "etcd-healthcheck-client")]
)
@pytest.mark.parametrize(
    ("how", "words"),
    [
        ({"until": in_days(-2)}, f"expired on {in_days(-2):%Y-%m-%d}"),
        ({"since": in_days(2)}, f"is not valid before {in_days(2):%Y-%m-%d}"),
        ({"issuer": Authority("another")}, "was issued by another CA"),
    ],
    ids=["expired", "early", "foreign"],
)
def test_a_certificate_that_the_server_refuses_is_named_to_a_join_a_removal_and_the_audit(host, file, name, how, words):
    assert host.decide("w2").kind == "worker"
    path = host.issue(file, **how)
    found = host.audit()
    assert [fault["kind"] for fault in found["faults"]] == ["unknown"]
    for text in (host.decide("w2").cause, host.why_it_stays(), said(found["faults"], "unknown")):
        assert f"{path} {words}" in text
        assert f"kubeadm certs renew {name}" in text


def test_a_kubeconfig_that_trusts_another_authority_is_named(host):
    layout.ADMIN_CONF.write_text(Authority().kubeconfig(host.server.url, host.authority.issue()))
    assert f"{layout.ADMIN_CONF} trusts another CA" in host.decide("w2").cause


def test_certificates_near_their_end_are_warned_of_with_the_way_that_would_renew_them(host):
    def warned():
        return said(host.audit()["warnings"], "certificate")

    host.issue("pki/apiserver.crt", until=in_days(31))
    assert warned() == ""
    path = host.issue("pki/apiserver.crt", until=in_days(1 / 24))
    assert f"{path} expires on" in warned()
    assert "renew_certificates; or by hand, on cp1: kubeadm certs renew apiserver, and restart" in warned()
    host.issue("admin.conf", until=in_days(20))
    assert warned().count("kubeadm certs renew all") == 1
    (layout.PKI / "ca.key").unlink()
    assert "kubeadm certs renew" not in warned()


def test_a_kubelets_certificate_is_warned_of_only_once_it_should_have_been_rotated(host):
    current = layout.KUBELET / "pki/kubelet-client-current.pem"
    current.parent.mkdir()
    current.write_text("".join(host.authority.issue(since=in_days(-5), until=in_days(2))))
    host.issue("kubelet.conf", until=in_days(-1))
    assert f"name {current} as client-certificate" in said(host.audit()["warnings"], "certificate")
    layout.KUBELET_CONF.write_text(f"users:\n- user:\n    client-certificate: {current}\n")
    assert said(host.audit()["warnings"], "certificate") == ""
    current.write_text("".join(host.authority.issue(since=in_days(-363), until=in_days(2))))
    assert f"{current} expires on" in said(host.audit()["warnings"], "certificate")


def test_the_command_for_a_member_at_localhost_corrects_it(host, monkeypatch):
    monkeypatch.delattr(peers, "known_members")  # Nothing may call the made-up address.
    member_id = host.etcd.id_of(host.member)
    host.etcd.ctl("member", "update", member_id, "--peer-urls=http://localhost:2380")
    host.set_up_etcd("https://192.0.2.1:2380")
    warning = said(host.audit()["warnings"], "peer_url")
    assert "http://localhost:2380" in warning
    command = warning.partition("exec etcd-cp1 -- etcdctl ")[2]
    assert host.decide("cp2").cause.endswith(command)
    assert host.decide("w2").kind == "worker"

    subprocess.run([etcd_programs("3.5") / "etcdctl", *shlex.split(command)], check=True, env={})

    assert host.etcd.members()[member_id]["peerURLs"] == ["https://192.0.2.1:2380"]
    assert said(host.audit()["warnings"], "peer_url") == ""
    assert host.decide("cp2").kind == "control_plane"


def test_the_playbook_shows_its_warnings_and_succeeds(host, root):
    host.issue("admin.conf", until=in_days(1 / 24))
    seen = look(Look(closely=True, for_audit=True))
    seen["facts"]["leaders"] = {"kube-controller-manager": 1, "kube-scheduler": 1}
    (root / "reply").write_text(json.dumps({"replies": [seen]}))
    (root / "python").write_text(f'#!/bin/sh\ncat "$@" >> {root}/received\ncat {root}/reply\n')  # It runs no module.
    (root / "python").chmod(0o755)
    variables = f"ansible_connection=local ansible_become=false ansible_python_interpreter={root}/python"
    (root / "hosts.ini").write_text(f"[kube_control_plane]\ncp1 {variables}\n")
    argv = [Path(sys.executable).with_name("ansible-playbook"), "-ihosts.ini", "cleanjoin.k8s.audit"]
    environment = {**os.environ, "ANSIBLE_COLLECTIONS_PATH": str(collections_path()), "ANSIBLE_HOME": str(root)}

    done = subprocess.run(
        [*argv, "-ecleanjoin_report=report.json"], cwd=root, env=environment, input="", capture_output=True, text=True
    )

    assert done.returncode == 0, done.stdout + done.stderr
    assert '"for_audit": true' in (root / "received").read_text().replace("\\", "")
    assert f"Warning, cp1: The certificate in {layout.ADMIN_CONF} expires" in done.stdout
    assert "The audit warns of: half_upgraded (cluster), node_not_ready (cp1)" in done.stderr
    assert said(json.loads((root / "report.json").read_text())["audit"]["warnings"], "certificate")


def test_all_that_kubeadm_issues_is_found_and_its_renewal_mends_it(server, root):
    def kubeadm(*arguments):
        argv = [kubernetes_programs() / "kubeadm", f"--rootfs={root}", *arguments]
        done = subprocess.run(argv, env={}, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def troubled():
        return [it for it in pki.of_host(choice.named("kubeadm")) if it["problem"]]

    (root / "kubeadm.yaml").write_text(
        "apiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\nlocalAPIEndpoint: {advertiseAddress: 192.0.2.1}\n"
        "nodeRegistration: {name: cp1, criSocket: 'unix:///none'}\n---\n"
        "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\n"
        f"kubernetesVersion: v{KUBERNETES_VERSION}\ncontrolPlaneEndpoint: 127.0.0.1:{server.port}\n"
    )
    for phase in ("certs all", "kubeconfig all", "control-plane all", "etcd local"):
        kubeadm("init", "phase", *phase.split(), "--config=/kubeadm.yaml")
    for manifest in layout.MANIFESTS.iterdir():
        manifest.write_text(manifest.read_text().replace("=/etc/", f"={root}/etc/"))
    listed = json.loads(kubeadm("certs", "check-expiration", "--config=/kubeadm.yaml", "-ojson"))
    theirs = {it["name"]: it["expirationDate"] for it in listed["certificates"] + listed["certificateAuthorities"]}
    ours = {it["name"]: it["expires"].replace("+00:00", "Z") for it in pki.of_host(choice.named("kubeadm"))}
    assert ours.pop("kubelet.conf")
    assert ours == theirs
    assert troubled() == []

    (layout.PKI / "front-proxy-client.crt").write_text((layout.PKI / "apiserver.crt").read_text())
    trusted = written.setting(layout.ADMIN_CONF.read_text(), "certificate-authority-data")
    other = written.setting(Authority().kubeconfig("", ("", "")), "certificate-authority-data")
    layout.ADMIN_CONF.write_text(layout.ADMIN_CONF.read_text().replace(trusted, other))
    assert [it["name"] for it in troubled()] == ["front-proxy-client", "admin.conf"]
    kubeadm(*troubled()[0]["remedy"].partition(",")[0].split()[1:])
    assert troubled() == []
