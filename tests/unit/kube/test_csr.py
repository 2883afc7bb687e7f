import base64

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._kube.csr import belongs_to
from hypothesis import given
from hypothesis import strategies as st

from tests.support.apiserver_objects import signing_request

pytestmark = pytest.mark.filterwarnings("ignore:Attribute's length")

names = st.text("n0.-", min_size=1, max_size=3) | st.text("n0", min_size=120, max_size=253)


def csr(request, username="system:bootstrap:abcdef"):
    return {"spec": {"request": request, "username": username}}


def wrapped(der):
    pem = b"-----BEGIN CERTIFICATE REQUEST-----\n%b-----END CERTIFICATE REQUEST-----\n" % base64.encodebytes(der)
    return base64.b64encode(pem).decode()


@given(names, st.sampled_from(["", "0", ".n"]), st.sampled_from(["", "0", "n."]))
def test_the_subject_must_match_exactly(name, suffix, prefix):
    request = signing_request(f"system:node:{prefix}{name}{suffix}")
    assert belongs_to(csr(request), name) == (not prefix and not suffix)


@given(names, st.sampled_from(["", "0"]))
def test_the_requester_must_match_exactly(name, suffix):
    assert belongs_to(csr(signing_request("someone"), f"system:node:{name}{suffix}"), name) == (not suffix)


def test_the_name_counts_only_as_the_one_common_name():
    assert not belongs_to(csr(signing_request("someone", organization="system:node:n2")), "n2")
    assert not belongs_to(csr(signing_request("system:node:n2", "system:node:n3")), "n2")


@given(st.text() | st.binary().map(wrapped))
def test_an_unreadable_request_is_nobodys(request_text):
    assert not belongs_to(csr(request_text), "n2")


@given(st.data())
def test_a_truncated_request_is_nobodys(data):
    der = base64.b64decode(b"".join(base64.b64decode(signing_request("system:node:n2")).splitlines()[1:-1]))
    assert belongs_to(csr(wrapped(der)), "n2")
    assert not belongs_to(csr(wrapped(der[: data.draw(st.integers(0, 200))])), "n2")
