import json
import os
import socket
import ssl
from functools import partial

import pytest
from ansible.module_utils.testing import patch_module_args
from ansible_collections.cleanjoin.k8s.plugins.module_utils._kube import options, store
from ansible_collections.cleanjoin.k8s.plugins.module_utils._kube.api import Api
from ansible_collections.cleanjoin.k8s.plugins.module_utils._kube.direct import Direct
from ansible_collections.cleanjoin.k8s.plugins.module_utils._kube.kubectl import Kubectl
from ansible_collections.cleanjoin.k8s.plugins.module_utils._kube.library import Library
from ansible_collections.cleanjoin.k8s.plugins.module_utils._kube.transport import Connection
from ansible_collections.cleanjoin.k8s.plugins.modules import k8s_node_cleanup

from tests.support.apiserver import ADMIN_TOKEN, api_server
from tests.support.apiserver_front import front_of
from tests.support.modules import run_module
from tests.support.programs import kubernetes_programs, oldest_python


@pytest.fixture(scope="session")
def running_server(tmp_path_factory):
    with api_server(tmp_path_factory.mktemp("apiserver")) as server:
        yield server


@pytest.fixture
def server(running_server):
    yield running_server
    running_server.remove_what_was_added()


@pytest.fixture
def front(server):
    with front_of(server) as front:
        yield front


@pytest.fixture
def kubeconfig(server, front, tmp_path):
    return server.kubeconfig(tmp_path / "kubeconfig", url=front.url)


@pytest.fixture
def api(server, kubeconfig):
    given = {"transport": "kubernetes", "kubeconfig": str(kubeconfig)}
    yield options.connect({**dict.fromkeys(options.ARGUMENT_SPEC), **given})
    server.remove(f"/api/v1/namespaces/kube-system/secrets/{store.NAME}")


class WithToken(Direct):
    """The front passes on a token, and no client certificate."""

    def __init__(self, connection, pki):
        super().__init__(connection.host, ssl.create_default_context(cafile=pki.ca_cert), connection.timeout)
        self._headers = {**self._headers, "Authorization": f"Bearer {connection.api_key or ADMIN_TOKEN}"}


@pytest.fixture
def connect(transport, kubeconfig, front, server):
    def connect(**settings):
        connection = Connection(**{"kubeconfigs": (str(kubeconfig),), "host": front.url, **settings})
        kinds = {"kubectl": Kubectl, "kubernetes": Library, "direct": partial(WithToken, pki=server.pki)}
        return Api(kinds[transport](connection), page_size=2)

    return connect


@pytest.fixture(autouse=True)
def home(monkeypatch, tmp_path):
    """An empty home, and nothing in the environment that could lead to the developer's own cluster."""
    for name in list(os.environ):
        if name.startswith(("K8S_AUTH_", "KUBE")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    folder = tmp_path / "home"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setenv("PATH", f"{kubernetes_programs()}{os.pathsep}{os.environ['PATH']}")
    return folder


@pytest.fixture(params=["kubectl", "kubernetes"])
def transport(request):
    return request.param


@pytest.fixture
def cleanup(transport, kubeconfig, capsys):
    """Runs the module for Node n2, through the front. With kubectl it runs as on a stock host."""

    def run(*, check=False, diff=False, own_process=False, **options):
        options = {"name": "n2", "kubeconfig": str(kubeconfig), "transport": transport, "wait_timeout": 30, **options}
        given = {name: value for name, value in options.items() if value is not None}
        if transport == "kubectl":
            return run_module("k8s_node_cleanup", given, check=check, diff=diff, python=oldest_python())
        if own_process:
            return run_module("k8s_node_cleanup", given, check=check, diff=diff)
        # Importing the library anew would take longer than the rest of the test.
        given |= {"_ansible_check_mode": check, "_ansible_diff": diff}
        with patch_module_args(given), pytest.raises(SystemExit):
            k8s_node_cleanup.main()
        return {"changed": False, "failed": False, **json.loads(capsys.readouterr().out)}

    return run


@pytest.fixture
def kubectl_log(monkeypatch, tmp_path, home):
    """A file that gets the arguments and the environment of each kubectl process."""
    log, wrapper = tmp_path / "kubectl.log", tmp_path / "bin" / "kubectl"
    log.touch()
    wrapper.parent.mkdir()
    wrapper.write_text(
        f'#!/bin/sh\n{{ echo "call: $*"; env; }} >>"{log}"\nexec "{kubernetes_programs()}/kubectl" "$@"\n'
    )
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", f"{wrapper.parent}{os.pathsep}{os.environ['PATH']}")
    return log


@pytest.fixture
def dead_url():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"https://127.0.0.1:{reserved.getsockname()[1]}"
