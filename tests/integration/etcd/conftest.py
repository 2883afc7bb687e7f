from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from tests.support.etcd import Etcd
from tests.support.etcd_pki import Pki
from tests.support.etcd_user import User

# Each test runs on both transports and both versions. The other two pairings are for `tests/run --all`.
PAIRINGS = [
    pytest.param(("3.5", "gateway"), id="3.5-gateway"),
    pytest.param(("3.4", "etcd3"), id="3.4-etcd3"),
    pytest.param(("3.4", "gateway"), id="3.4-gateway", marks=pytest.mark.exhaustive),
    pytest.param(("3.5", "etcd3"), id="3.5-etcd3", marks=pytest.mark.exhaustive),
]


@pytest.fixture(params=PAIRINGS)
def pairing(request: pytest.FixtureRequest) -> Any:
    return request.param


@pytest.fixture(scope="session")
def pki(tmp_path_factory: pytest.TempPathFactory) -> Pki:
    return Pki(tmp_path_factory.mktemp("pki"))


@pytest.fixture
def etcd(pairing: tuple[str, str], pki: Pki, tmp_path: Path) -> Iterator[Etcd]:
    with Etcd(pairing[0], pki, tmp_path) as cluster:
        yield cluster


@pytest.fixture
def user(etcd: Etcd, pairing: tuple[str, str]) -> User:
    return User(etcd, transport=pairing[1])
