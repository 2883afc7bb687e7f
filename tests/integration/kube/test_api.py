import math

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Failure, Pending
from ansible_collections.cleanjoin.k8s.plugins.module_utils._kube.api import Conflict

from tests.support.apiserver import NOBODY_TOKEN
from tests.support.apiserver_front import status

pytestmark = pytest.mark.xdist_group("kube")

SECRETS = "/api/v1/namespaces/default/secrets"


@pytest.fixture(params=["kubectl", "kubernetes", "direct"])
def transport(request):
    return request.param


@pytest.fixture
def api(connect):
    return connect()


def secret(name, **metadata):
    return {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": name, **metadata},
        "stringData": {"k": "hunter2"},
    }


def test_an_objects_life(api, server, front, home):
    path = f"{SECRETS}/life"
    assert api.get(path) is None
    made = api.create(SECRETS, secret("life"))
    assert api.get(path) == made == server.get(path)
    with pytest.raises(Conflict, match="AlreadyExists"):
        api.create(SECRETS, secret("life"))

    replaced = api.replace(path, {**made, "data": {}})
    with pytest.raises(Conflict):
        api.replace(path, made)
    with pytest.raises(Conflict):
        api.delete(path, uid="another")
    with pytest.raises(Failure, match="without knowing its UID"):
        api.delete(path, uid="")
    assert server.get(path) == replaced != made

    assert api.delete(path, uid=made["metadata"]["uid"]) is True
    assert server.get(path) is None
    assert api.delete(path, uid=made["metadata"]["uid"]) is False
    with pytest.raises(Conflict):
        api.replace(path, secret("life"))
    assert all(target.startswith(SECRETS) for _, target in front.requests), "no discovery"
    assert list(home.iterdir()) == []


def test_a_list_is_paged_and_selected(api, server, front):
    for number in range(6):
        server.add(SECRETS, secret(f"s{number}", labels={"set": "a"} if number else {}))
    found = api.list(SECRETS, labels="set in (a,b)")
    assert [each["metadata"]["name"] for each in found] == ["s1", "s2", "s3", "s4", "s5"]
    assert len(front.requests) == 3
    assert [each["metadata"]["name"] for each in api.list(SECRETS, fields="metadata.name=s4")] == ["s4"]
    assert api.list(SECRETS, labels="set=none") == []


@pytest.mark.parametrize("answer", [status(410, "Expired", "too old"), (200, "application/json", b"{}")])
def test_a_partial_list_raises(api, server, front, answer):
    for number in range(3):
        server.add(SECRETS, secret(f"s{number}"))
    front.on("GET", "continue=", lambda _: answer)
    with pytest.raises(Pending):
        api.list(SECRETS)


@pytest.mark.parametrize(
    "answer",
    [
        (404, "text/html", b"<h1>404 Not Found</h1>"),
        (404, "text/plain", b'secrets "x" not found'),
        status(404, "NotFound", 'secrets "other" not found'),
        status(504, "Timeout", "request did not complete"),
        status(500, "", "etcdserver: request timed out"),
        (502, "text/plain", b"Bad Gateway"),
        (200, "text/html", b"<h1>Sign in</h1>"),
    ],
    ids=lambda answer: str(answer[0]),
)
def test_any_other_answer_is_unknown_and_not_absent(api, front, answer):
    for method in ("GET", "DELETE"):
        front.on(method, SECRETS, lambda _: answer)
    with pytest.raises(Pending):
        api.get(f"{SECRETS}/x")
    with pytest.raises(Pending) as raised:
        api.delete(f"{SECRETS}/x", uid="u")
    assert not isinstance(raised.value, Conflict)


def test_a_resource_that_is_not_served_is_unknown(api):
    with pytest.raises(Pending):
        api.get("/apis/example.com/v1/widgets/x")
    with pytest.raises(Pending):
        api.list("/apis/example.com/v1/widgets")


def test_a_silent_server_is_unknown(connect, front):
    def stall(_):
        front.closing.wait()

    front.on("GET", SECRETS, stall, times=math.inf)
    with pytest.raises(Pending, match="did not answer"):
        connect(timeout=0.5).get(f"{SECRETS}/x")


def test_a_write_whose_reply_is_lost_is_unknown_and_not_repeated(api, front):
    front.drop_reply("POST", SECRETS)
    with pytest.raises(Pending, match="did not answer"):
        api.create(SECRETS, secret("lost"))
    assert front.targets("POST") == [SECRETS]
    assert api.delete(f"{SECRETS}/lost", uid=api.get(f"{SECRETS}/lost")["metadata"]["uid"])


@pytest.mark.parametrize(
    ("settings", "body", "words"),
    [
        ({"api_key": "wrong"}, secret("s"), "Unauthorized"),
        ({"api_key": NOBODY_TOKEN}, secret("s"), 'Forbidden.*User "nobody" cannot create'),
        ({}, {**secret("s"), "stringData": {"a!": "hunter2"}}, r"\(Invalid\): .* data\[a!\]: Invalid value"),
        ({}, {**secret("s"), "stringData": {"a!": "hunter2", "a?": ""}}, r"(?s)\(Invalid\): .*data\[a\?\]"),
        ({}, {**secret("s"), "data": "hunter2"}, "BadRequest"),
    ],
)
def test_a_refused_write_is_final_and_does_not_quote_the_secret(kubectl_log, connect, settings, body, words):
    with pytest.raises(Failure, match=words) as raised:
        connect(**settings).create(SECRETS, body)
    assert not isinstance(raised.value, Pending)
    assert "hunter2" not in str(raised.value) + kubectl_log.read_text()


def test_a_403_is_final_only_from_a_server_that_is_ready(api, front):
    """One that has just opened its port says so of everything, until it has read its RBAC rules."""
    path, starting = "/api/v1/namespaces/default", status(403, "Forbidden", 'forbidden: User "admin" cannot get')
    for ask, target in ((api.get, path), (api.page, "/metrics")):
        front.on("GET", target, lambda _: starting, times=2)
        front.on("GET", "/readyz", lambda _: starting)
        with pytest.raises(Pending, match="not ready"):
            ask(target)
        assert ask(target)  # It has become ready just after its second 403.


def test_an_unready_servers_403_is_worded_as_any_other(api, front):
    front.on("GET", SECRETS, lambda _: status(403, "Forbidden", f"forbidden: {'long ' * 1000}"))
    front.on("GET", "/readyz", lambda _: (500, "text/plain", b"[-]informer-sync failed: x"))
    with pytest.raises(Pending, match=f"^GET {SECRETS} failed .*informer-sync$") as raised:
        api.list(SECRETS)
    assert len(str(raised.value)) < 2100


def test_a_webhooks_denial_is_not_sent_again_whatever_its_words(api, front):
    denial = status(403, "Forbidden", 'admission webhook "policy.test" denied the request: forbidden: not today')
    front.on("POST", SECRETS, lambda _: denial, times=math.inf)
    with pytest.raises(Failure, match="not today"):
        api.create(SECRETS, secret("denied"))
    assert front.targets("POST") == [SECRETS]


def test_ready(api, front):
    api.ready()
    front.on("GET", "/readyz", lambda _: (500, "text/plain", b"[+]ping ok\n[-]etcd failed: reason withheld\n"))
    with pytest.raises(Pending, match=r"these checks fail: etcd$"):
        api.ready()
    front.on("GET", "/readyz", lambda _: (200, "text/html", b"<h1>Sign in</h1>"))
    with pytest.raises(Pending):
        api.ready()


@pytest.mark.parametrize("transport", ["kubectl", "kubernetes"])
def test_the_path_of_the_servers_url_is_kept(connect, server, front, tmp_path):
    front.prefix = "/k8s/clusters/c-1"
    behind_gateway = server.kubeconfig(tmp_path / "gateway", url=front.url + front.prefix)
    assert connect(kubeconfigs=(str(behind_gateway),), host=None).get("/api/v1/namespaces/default")
    assert connect(host=front.url + front.prefix).get("/api/v1/namespaces/default")
