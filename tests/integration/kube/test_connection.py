"""How the module finds the API server and proves who it is."""

import json
import os
import shutil
import sys

import pytest
import yaml
from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Failure, Refusal
from ansible_collections.cleanjoin.k8s.plugins.module_utils._kube import kubectl, local, options

from tests.support.apiserver import ADMIN_TOKEN, NOBODY_TOKEN
from tests.support.apiserver_objects import ago, node
from tests.support.modules import run_module
from tests.support.programs import oldest_python

pytestmark = pytest.mark.xdist_group("kube")

DEFAULT_NAMESPACE = "/api/v1/namespaces/default"


def connect(transport, **given):
    given = {name: value if isinstance(value, bool) else str(value) for name, value in given.items()}
    return options.connect({**dict.fromkeys(options.ARGUMENT_SPEC), "transport": transport, **given})


@pytest.fixture(autouse=True)
def no_control_plane(monkeypatch, tmp_path):
    monkeypatch.setattr(local.layout, "ADMIN_CONF", tmp_path / "admin.conf")
    monkeypatch.setattr(local, "MANIFEST", str(tmp_path / "kube-apiserver.yaml"))


@pytest.fixture
def control_plane(server, tmp_path, dead_url, monkeypatch):
    """One whose controlPlaneEndpoint and proxy are both down."""
    server.kubeconfig(tmp_path / "admin.conf", url=dead_url, certificate=True)
    flags = f"    - --advertise-address=127.0.0.1\n    - --secure-port={server.port}\n"
    (tmp_path / "kube-apiserver.yaml").write_text(f"spec:\n  containers:\n  - command:\n{flags}")
    for name in ("HTTPS_PROXY", "https_proxy"):
        monkeypatch.setenv(name, dead_url.replace("https", "http"))


@pytest.mark.usefixtures("control_plane")
def test_a_control_plane_talks_to_its_own_server(transport, kubectl_log):
    assert connect(transport).get(DEFAULT_NAMESPACE)
    # kubectl would never use a proxy for the loopback address, so see that it was not told of one.
    assert "_proxy=" not in kubectl_log.read_text().lower()


@pytest.mark.usefixtures("control_plane")
def test_connect_local_costs_one_process_a_call(server, kubectl_log):
    assert local.local_server() == server.url
    local.connect_local().ready()
    assert kubectl_log.read_text().count("call: ") == 1
    assert "_proxy=" not in kubectl_log.read_text().lower()


def test_elsewhere_the_usual_kubeconfig_is_used(transport, server, home, kubeconfig, front, monkeypatch):
    with pytest.raises(Refusal, match="There is no kubeconfig"):
        connect(transport)
    (home / ".kube").mkdir()
    server.kubeconfig(home / ".kube" / "config")
    assert connect(transport).get(DEFAULT_NAMESPACE)
    assert front.requests == []
    monkeypatch.setenv("KUBECONFIG", str(kubeconfig))
    assert connect(transport).get(DEFAULT_NAMESPACE)
    assert front.requests


def test_a_context_is_chosen(transport, kubeconfig):
    with pytest.raises(Failure, match="nobody"):
        connect(transport, kubeconfig=kubeconfig, context="nobody").get(DEFAULT_NAMESPACE)
    with pytest.raises(Failure, match=r"(?s)cannot use the kubeconfig.*missing"):
        connect(transport, kubeconfig=kubeconfig, context="missing").get(DEFAULT_NAMESPACE)


def test_a_token_file_is_found_beside_the_kubeconfig(transport, kubeconfig):
    kubeconfig.with_name("token").write_text(f"{ADMIN_TOKEN}\n")
    kubeconfig.write_text(kubeconfig.read_text().replace(f'"token": "{ADMIN_TOKEN}"', '"tokenFile": "token"'))
    assert connect(transport, kubeconfig=kubeconfig).get(DEFAULT_NAMESPACE)


def test_certificates_are_found_beside_the_kubeconfig_of_several_clusters(transport, server, tmp_path, dead_url):
    (tmp_path / "my cluster/pki").mkdir(parents=True)
    for file in (server.pki.ca_cert, server.pki.client_cert, server.pki.client_key):
        shutil.copy(file, tmp_path / "my cluster/pki")
    pair = {"client-certificate": "pki/healthcheck-client.crt", "client-key": "./pki/healthcheck-client.key"}
    servers = {"other": dead_url, "ours": f"{server.url}/"}
    config = {
        "current-context": "other",
        "clusters": [
            {"name": name, "cluster": {"server": url, "certificate-authority": "pki/ca.crt"}}
            for name, url in servers.items()
        ],
        "users": [{"name": "admin", "user": pair}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": "admin"}} for name in servers],
    }
    kubeconfig = tmp_path / "my cluster/config"
    kubeconfig.write_text("\ufeff" + yaml.safe_dump(config), newline="\r\n")
    assert connect(transport, kubeconfig=kubeconfig, context="ours").get(DEFAULT_NAMESPACE)

    os.truncate(kubeconfig, 2**27)
    with pytest.raises(Refusal, match="larger than the limit"):
        connect(transport, kubeconfig=kubeconfig)


def test_a_client_certificate_needs_no_kubeconfig(transport, server):
    files = {name: getattr(server.pki, name) for name in ("ca_cert", "client_cert", "client_key")}
    assert connect(transport, host=server.url, **files).get(DEFAULT_NAMESPACE)


def test_a_token_replaces_the_kubeconfigs_certificate(transport, server, tmp_path):
    admin = server.kubeconfig(tmp_path / "admin", certificate=True)
    with pytest.raises(Failure, match="nobody"):
        connect(transport, kubeconfig=admin, api_key=NOBODY_TOKEN).get(DEFAULT_NAMESPACE)


def test_tls_is_verified_unless_turned_off(transport, server, front, tmp_path):
    token = {"host": front.url, "api_key": ADMIN_TOKEN}
    insecure = server.kubeconfig(tmp_path / "insecure", url=front.url, verify=False)
    with pytest.raises(Failure, match="cannot be verified"):
        connect(transport, **token).get(DEFAULT_NAMESPACE)
    with pytest.raises(Failure, match=r"cannot be verified|turns verification off"):
        connect(transport, kubeconfig=insecure, validate_certs=True).get(DEFAULT_NAMESPACE)
    assert front.requests == []
    assert connect(transport, **token, validate_certs=False).get(DEFAULT_NAMESPACE)
    assert connect(transport, kubeconfig=insecure, ca_cert=server.pki.ca_cert, validate_certs=True).get(
        DEFAULT_NAMESPACE
    )


def test_a_token_from_awx_works_and_shows_nowhere(server, cleanup, kubectl_log, home, monkeypatch):
    uid = server.add("/api/v1/nodes", node("n2", "Unknown", ago(600)))["metadata"]["uid"]
    monkeypatch.setenv("K8S_AUTH_HOST", f"{server.url}/")
    monkeypatch.setenv("K8S_AUTH_VERIFY_SSL", "True")
    monkeypatch.setenv("K8S_AUTH_API_KEY", ADMIN_TOKEN)
    monkeypatch.setenv("K8S_AUTH_SSL_CA_CERT", str(server.pki.ca_cert))
    result = cleanup(kubeconfig=None, own_process=True, uid=uid.upper(), force="false", wait_timeout="30")
    assert result["removed"] == ["Node n2"]
    calls = [line for line in kubectl_log.read_text().splitlines() if line.startswith("call: ")]
    assert ADMIN_TOKEN not in json.dumps([result, calls])
    assert list(home.iterdir()) == []


def test_a_broken_kubeconfig_fails_at_once_and_is_not_quoted(cleanup, kubeconfig):
    kubeconfig.write_text("users:\n- user: {token: hunter2: [\n")
    result = cleanup()
    assert "cannot use the kubeconfig" in result["msg"]
    assert "Gave up" not in result["msg"]
    assert "hunter2" not in json.dumps(result)


def test_auto_prefers_kubectl_and_falls_back_to_the_library(kubeconfig, kubectl_log, monkeypatch):
    connect("auto", kubeconfig=kubeconfig).ready()
    assert kubectl_log.read_text()

    kubectl_log.write_text("")
    monkeypatch.setattr(kubectl.shutil, "which", lambda *_, **__: None)
    connect("auto", kubeconfig=kubeconfig).ready()
    assert not kubectl_log.read_text()
    with pytest.raises(Failure, match="kubectl is not in the PATH"):
        connect("kubectl", kubeconfig=kubeconfig)

    monkeypatch.setitem(sys.modules, "kubernetes", None)
    with pytest.raises(Failure, match="neither kubectl nor"):
        connect("auto", kubeconfig=kubeconfig)


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        ({"name": "n2/../n3"}, "not the name of a Node"),
        ({"uid": ""}, "uid is empty"),
        ({"wait_timeout": -1}, "wait_timeout"),
        ({"kubeconfig": "/no/such/file"}, "/no/such/file is not"),
        ({"host": "http://127.0.0.1:1"}, "host must be a URL"),
        ({"api_key": "Bearer abc"}, "the token alone"),
        ({"client_cert": __file__}, "given together"),
        ({"transport": "kubernetes"}, "library kubernetes cannot be imported"),
    ],
    ids=lambda value: ",".join(value) if isinstance(value, dict) else "",
)
def test_bad_input_is_refused_before_any_request(kubeconfig, front, bad, words):
    result = run_module("k8s_node_cleanup", {"name": "n2", "kubeconfig": kubeconfig, **bad}, python=oldest_python())
    assert (result["failed"], result["changed"]) == (True, False)
    assert words in result["msg"]
    assert front.requests == []
