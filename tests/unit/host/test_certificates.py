import base64
import ssl
from datetime import UTC, datetime

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._host import certificates
from hypothesis import given
from hypothesis import strategies as st

from tests.support.authority import Authority

AUTHORITY = Authority(with_rsa=True)
DER = ssl.PEM_cert_to_DER_cert(AUTHORITY.pem)


@pytest.mark.parametrize("year", [1999, 2049, 2050, 9999])
def test_dates_and_names_are_read_from_among_keys(year):
    since, until = datetime(1970, 1, 2, tzinfo=UTC), datetime(year, 12, 31, 23, 59, 58, tzinfo=UTC)
    certificate, key = AUTHORITY.issue("system:node:n1", since=since, until=until)
    own, issuer = certificates.parse(key + certificate + AUTHORITY.pem)
    assert (own.not_before, own.not_after) == (since, until)
    assert (own.subject, own.issuer, issuer.subject) == ("CN=system:node:n1", "CN=kubernetes", "CN=kubernetes")


@pytest.mark.parametrize("kind", [{"with_rsa": True, "with_key_ids": False}, {"with_rsa": False}])
def test_two_authorities_of_one_name_are_told_apart(kind):
    ours = Authority(**kind)
    [certificate] = certificates.parse(ours.issue()[0])
    candidates = certificates.parse(ours.pem + Authority(**kind).pem + Authority().pem + Authority("other").pem)
    assert [certificate.may_be_from(it) for it in candidates] == [True, False, False, False]


@given(st.integers(0, len(DER) - 1), st.binary(max_size=3), st.integers(0, 3))
def test_a_damaged_certificate_raises_nothing_and_hides_no_other(place, put, dropped):
    body = base64.b64encode(DER[:place] + put + DER[place + dropped :]).decode()
    found = certificates.parse(f"-----BEGIN CERTIFICATE-----\n{body}\n-----END CERTIFICATE-----\n{AUTHORITY.pem}")
    assert found[-1].may_be_from(found[-1])
    assert found[-1].may_be_from(found[0]) in (True, False)


def test_a_file_that_cannot_be_read_has_none(tmp_path):
    assert certificates.read(tmp_path) == certificates.read(tmp_path / "absent") == []
