"""What is said, and how soon, when admission control stands in the way."""

import base64
import json
import threading
from dataclasses import replace

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._attempt import credentials
from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Failure, Pending
from ansible_collections.cleanjoin.k8s.plugins.module_utils._kube import drain
from ansible_collections.cleanjoin.k8s.plugins.module_utils._kube.node_cleanup import NodeCleanup
from ansible_collections.cleanjoin.k8s.plugins.module_utils._kube.resources import NODES, SECRETS
from ansible_collections.cleanjoin.k8s.plugins.module_utils._kube.store import Store

from tests.support import admission
from tests.support.apiserver_objects import ago, node
from tests.support.attempts import an_attempt

pytestmark = [
    pytest.mark.xdist_group("kube"),
    pytest.mark.parametrize("transport", ["kubectl", "kubernetes", "direct"]),
]

TOKEN_ID, TOKEN_SECRET = "q7w8e9", "z1x2c3v4b5n6m7k8"
ATTEMPT = replace(an_attempt("worker"), token_id=TOKEN_ID)
TOKEN_PATH = f"{SECRETS}/bootstrap-token-{TOKEN_ID}"


@pytest.fixture
def api(connect, server):
    yield connect()
    server.remove(TOKEN_PATH)


def issue(api):
    credentials.issue_token(api, ATTEMPT, f"{TOKEN_ID}.{TOKEN_SECRET}")


def final_error(call):
    """Of a call that no wait would repeat."""
    with pytest.raises(Failure) as raised:
        call()
    text = str(raised.value)
    assert not isinstance(raised.value, Pending), text
    assert "Gave up" not in text
    for part in (TOKEN_ID, TOKEN_SECRET):
        assert part not in text
        assert base64.b64encode(part.encode()).decode().rstrip("=") not in text
        assert " ".join(map(str, part.encode())) not in text
    return text


def quoting_it_all(request):
    secret = request["object"] or request["oldObject"]
    plain = {key: base64.b64decode(value) for key, value in secret["data"].items()}
    as_go_prints = [f"[{' '.join(map(str, value))}]" for value in plain.values()]
    return {"message": f"{request['name']} is not sealed: {json.dumps(secret['data'])} {plain} {as_go_prints}"}


def test_a_webhook_for_secrets_whose_server_is_gone_is_named(api, server, dead_url):
    with admission.webhook_at(server, dead_url, "CREATE", "secrets"):
        said = final_error(lambda: issue(api))
    assert f'failed calling webhook "{admission.NAME}"' in said
    assert "connection refused" in said


@pytest.mark.exhaustive
def test_so_is_one_that_is_silent_for_longer_than_a_read_may_take(api, server):
    over = threading.Event()
    with admission.webhook(server, "CREATE", "secrets", lambda _: over.wait(60) and None, seconds=17):
        said = final_error(lambda: issue(api))
        over.set()
    assert f'failed calling webhook "{admission.NAME}"' in said


def test_a_webhook_that_misses_one_call_fails_nothing(api, server):
    calls = []

    def crash_once(request):
        calls.append(request)
        assert len(calls) > 1

    with admission.webhook(server, "CREATE", "secrets", crash_once):
        issue(api)
    assert len(calls) == 2
    assert server.get(TOKEN_PATH)


def test_a_denial_that_quotes_the_token_is_passed_on_without_it(api, server):
    with admission.webhook(server, "*", "secrets", quoting_it_all):
        on_creation = final_error(lambda: issue(api))
    issue(api)
    with admission.webhook(server, "*", "secrets", quoting_it_all):
        on_deletion = final_error(lambda: credentials.revoke_token(api, ATTEMPT))

    for said in (on_creation, on_deletion):
        assert f'"{admission.NAME}" denied the request' in said
        assert "is not sealed" in said
    [left] = credentials.token_leftovers(api, ATTEMPT)
    assert ATTEMPT.id in left
    assert TOKEN_ID not in left


def test_a_quota_on_secrets_is_named(api, server):
    quotas, hard = "/api/v1/namespaces/kube-system/resourcequotas", {"secrets": "0"}
    quota = server.add(quotas, {"metadata": {"name": "none"}, "spec": {"hard": hard}})
    server.send("PUT", f"{quotas}/none/status", {**quota, "status": {"hard": hard, "used": hard}})

    assert "exceeded quota: none" in final_error(lambda: issue(api))
    assert "exceeded quota: none" in final_error(lambda: Store(api).transact({}, {"key": "value"}))


@pytest.mark.parametrize("kind", ["webhook", "policy"])
def test_a_denied_change_to_a_node_ends_at_once(api, server, kind):
    found = server.add(NODES, node("n2", "Unknown", ago(600)))
    cleanup = NodeCleanup(api, "n2")
    denial = (lambda _: {"message": "ask the platform team"}) if kind == "webhook" else "ask the platform team"

    with getattr(admission, kind)(server, "*", "nodes", denial):
        errors = [final_error(lambda: drain.cordon(api, found, "X")), final_error(lambda: cleanup.run(10))]

    for said in errors:
        assert admission.NAME in said
        assert "ask the platform team" in said
    assert not cleanup.changed


def test_an_undo_waits_for_a_webhook_that_is_down_and_names_it(api, server, dead_url):
    server.add(NODES, node("n2", "Unknown", ago(600)))
    cleanup = NodeCleanup(api, "n2")
    with (
        admission.webhook_at(server, dead_url, "DELETE", "nodes"),
        pytest.raises(Failure, match=f'Gave up after .* failed calling webhook "{admission.NAME}"'),
    ):
        cleanup.run(1)
    assert not cleanup.changed
