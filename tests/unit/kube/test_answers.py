"""What the Api makes of answers that a real server is hard to talk into."""

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Failure, Pending
from ansible_collections.cleanjoin.k8s.plugins.module_utils._kube.api import Api
from ansible_collections.cleanjoin.k8s.plugins.module_utils._kube.kubectl import read_error
from ansible_collections.cleanjoin.k8s.plugins.module_utils._kube.transport import Rejection
from ansible_collections.cleanjoin.k8s.plugins.module_utils._redaction import STARS, redact
from hypothesis import given
from hypothesis import strategies as st

reasons = st.sampled_from(["", "BadRequest", "Conflict", "Forbidden", "InternalError", "Invalid", "NotFound"])


class Rejecting:
    def __init__(self, error):
        self.error = error

    def send(self, method, path, body):
        raise self.error


@given(reasons, st.sampled_from(["nodes", "pods", "nodes.example.com"]), st.sampled_from(["n.2", "nx2", "n.20"]))
def test_only_a_not_found_that_names_the_object_is_absence(reason, resource, name):
    api = Api(Rejecting(Rejection(reason, f'{resource} "{name}" not found')))
    try:
        absent = api.get("/api/v1/nodes/n.2") is None
    except Failure:
        absent = False
    assert absent == (reason == "NotFound" and resource != "pods" and name == "n.2")


@given(
    reasons,
    st.sampled_from(
        [
            'Secret "s" is invalid: data[{0}]: Invalid value: "{0}": bad',
            'Secret "s" is invalid: [type: Invalid value: "{0}", data: Required value]',
            'admission webhook "w" denied the request: {0} is too weak',
            'admission webhook "w" denied the request: the value is invalid: {0}: too weak',
            "cannot unmarshal {0} into Go struct field",
        ]
    ),
)
def test_no_value_of_a_secret_is_quoted(reason, message):
    with pytest.raises(Failure, match="POST /secrets failed") as raised:
        Api(Rejecting(Rejection(reason, message.format("hunter2")))).create(
            "/secrets", {"stringData": {"k": "hunter2"}}
        )
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    "error",
    [
        Rejection("Forbidden", 'secrets "bootstrap-token-q7w8e9" is forbidden: User "system:bootstrap:q7w8e9" cannot'),
        read_error('Unable to connect to the server: Get "https://cp/secrets/bootstrap-token-q7w8e9": EOF'),
    ],
)
def test_a_failed_read_does_not_name_a_tokens_id(error):
    with pytest.raises(Failure, match="bootstrap-token-") as raised:
        Api(Rejecting(error)).get("/secrets/bootstrap-token-q7w8e9")
    assert "q7w8e9" not in str(raised.value)


@pytest.mark.parametrize("said", ['a token with id "q7w8e9" already exists', r"signature for token ID \"q7w8e9\""])
def test_nor_does_what_kubeadm_has_printed(said):
    assert redact(said) == said.replace("q7w8e9", STARS)


def test_kubectls_warnings_do_not_hide_the_answer():
    stderr = 'Warning: v1 is old\nW1225 07:00:00.1 1 x.go:1] hm\nError from server (NotFound): nodes "n2" not found\n'
    assert Api(Rejecting(read_error(stderr))).get("/api/v1/nodes/n2") is None


@given(st.sampled_from(["", "Killed", 'error: nodes "n2" not found', "Unable to connect to the server: EOF"]))
def test_anything_else_from_kubectl_is_unknown(stderr):
    with pytest.raises(Pending):
        Api(Rejecting(read_error(stderr))).get("/api/v1/nodes/n2")
