from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Failure
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd.model import normalise_id
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd.urls import normalise_url, url_for
from hypothesis import given
from hypothesis import strategies as st

addresses = st.ip_addresses().filter(lambda address: not getattr(address, "ipv4_mapped", None))
ports = st.integers(1, 65535)


@given(addresses, ports)
def test_every_spelling_of_an_address_gives_one_url(address: IPv4Address | IPv6Address, port: int) -> None:
    bracket = "[{}]".format if address.version == 6 else str
    expected = f"https://{bracket(address.compressed)}:{port}"

    assert normalise_url(f"HTTPS://{bracket(address.exploded).upper()}:{port}/", 1) == expected
    assert normalise_url(f"https://{bracket(address.exploded)}", port) == expected
    assert url_for(address.exploded, port) == expected


@given(st.text() | st.text("0129af.:[]/%-_ @\N{SUPERSCRIPT TWO}").map("https://{}".format))
def test_any_text_is_refused_or_settles_at_once(text: str) -> None:
    normalised = None
    with suppress(Failure):
        normalised = normalise_url(text, 2380)
    assert normalised is None or normalise_url(normalised, 1) == normalised


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        (" http://CP-1.Example.org ", "http://cp-1.example.org:2380"),
        ("https://[2001:0DB8:0:0:0:0:0:4]:2380", "https://[2001:db8::4]:2380"),
        ("https://[::ffff:192.0.2.1]:02380", "https://192.0.2.1:2380"),
    ],
)
def test_spellings(url: str, expected: str) -> None:
    assert normalise_url(url, 2380) == expected


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("cp1:2380", "must start with"),
        ("unix://cp1:2380", "must start with"),
        ("https://2001:db8::4", "in brackets"),
        ("https://cp1:2380/members", "nothing may follow"),
        ("https://cp1:0", "the port"),
        ("https://cp1:65536", "the port"),
        ("https://:2380", "neither a host name"),
        ("https://192.0.2.256", "neither a host name"),
        ("https://192.0.2.010", "neither a host name"),
        ("https://root:secret@cp1", "^An etcd URL cannot hold a user name or a password.$"),
    ],
)
def test_a_bad_url_is_refused_with_its_cause(url: str, cause: str) -> None:
    with pytest.raises(Failure, match=cause):
        normalise_url(url, 2380)


@given(st.integers(1, 2**64 - 1))
def test_ids_are_taken_in_either_case_and_with_leading_zeros(number: int) -> None:
    assert normalise_id(f"{number:016X}") == f"{number:x}"


@pytest.mark.parametrize("text", ["0", "0x1f", "-1", "1_f", "cp1", "1" * 17, "1f\n"])
def test_a_bad_id_is_refused(text: str) -> None:
    with pytest.raises(Failure, match="not a member ID"):
        normalise_id(text)
