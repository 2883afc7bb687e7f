from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import pytest

from tests.support.etcd import VERSIONS, Etcd
from tests.support.etcd_pki import Pki
from tests.support.etcd_user import User

# By default each test runs on both transports and on both of Debian's versions. The rest is for `tests/run --all`.
BY_DEFAULT = (("3.5", "gateway"), ("3.4", "etcd3"))
PAIRINGS = [
    pytest.param(pairing, id="-".join(pairing), marks=() if pairing in BY_DEFAULT else pytest.mark.exhaustive)
    for pairing in product(VERSIONS, ("gateway", "etcd3"))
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
