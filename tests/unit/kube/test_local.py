from urllib.parse import urlsplit

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Failure
from ansible_collections.cleanjoin.k8s.plugins.module_utils._host.manifests import flags_of
from ansible_collections.cleanjoin.k8s.plugins.module_utils._kube.local import server_in
from hypothesis import assume, given
from hypothesis import strategies as st


def given_flags(*flags):
    return flags_of(["kube-apiserver", *flags], {})


@given(st.ip_addresses(), st.integers(1, 65535))
def test_the_url_has_the_advertised_address_and_port(address, port):
    assume(not address.is_unspecified)
    flags = (f"--advertise-address={address}", f"--secure-port={port}")
    url = urlsplit(server_in(given_flags(*flags)))
    assert (url.scheme, url.hostname, url.port) == ("https", str(address), port)


@pytest.mark.parametrize(
    ("more", "url"),
    [
        ("--bind-address=0.0.0.0", "https://192.0.2.1:6443"),
        ("--bind-address=192.0.2.9", "https://192.0.2.9:6443"),
        ("--advertise-address=192.0.2.2", "https://192.0.2.2:6443"),
    ],
)
def test_flags_are_read_as_the_server_reads_them(more, url):
    assert server_in(given_flags("--advertise-address=192.0.2.1", more)) == url


@pytest.mark.parametrize("flags", [[], ["--advertise-address=$(IP)"], ["--advertise-address=::1", "--secure-port="]])
def test_an_address_is_never_guessed(flags):
    with pytest.raises(Failure, match="no usable --advertise-address"):
        server_in(given_flags(*flags))
