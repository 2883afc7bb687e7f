"""The record's store for a cluster whose etcd is not ours to write to."""

from types import SimpleNamespace

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Refusal
from ansible_collections.cleanjoin.k8s.plugins.module_utils._kube import store

pytestmark = pytest.mark.xdist_group("kube")

SECRETS = "/api/v1/namespaces/kube-system/secrets"


def test_a_transaction_applies_only_if_every_expectation_holds_and_the_last_key_takes_the_secret_along(api):
    keys = store.Store(api)
    assert keys.transact({"/claim": None}, put={"/claim": "mine", "/a/1": ""})
    assert not keys.transact({"/claim": None}, put={"/claim": "theirs"})
    assert not keys.transact({"/claim": "mine", "/a/1": None}, delete=["/claim"])
    assert (keys.get("/claim"), keys.items("/a/")) == ("mine", {"/a/1": ""})

    assert keys.transact({"/claim": "mine"}, delete=["/claim", "/a/1"])
    assert api.get(f"{SECRETS}/{store.NAME}") is None


@pytest.mark.parametrize("others", [{}, {"/other": "x"}], ids=["delete", "replace"])
def test_a_write_between_the_read_and_the_write_wins(api, monkeypatch, others):
    commit, abort = store.Store(api), store.Store(api)
    assert commit.transact({}, put={"/undecided": "", **others})
    read = abort._read

    def overtaken():
        seen = read()
        monkeypatch.setattr(abort, "_read", read)
        commit._write(seen[0], {"/committed": ("", 0)})
        return seen

    monkeypatch.setattr(abort, "_read", overtaken)
    assert not abort.transact({"/undecided": ""}, delete=["/undecided"])
    assert abort.items("/") == {"/committed": ""}


def test_what_is_put_for_a_time_goes(api, monkeypatch):
    keys = store.Store(api)
    assert keys.transact({}, put={"/record": "stays"})
    assert keys.transact({}, put={"/live": "step"}, ttl=60)
    assert keys.get("/live") == "step"

    later = store.time.time() + 61
    monkeypatch.setattr(store, "time", SimpleNamespace(time=lambda: later))
    assert keys.items("/") == {"/record": "stays"}


def test_a_strangers_secret_of_that_name_is_left_alone(api):
    api.create(SECRETS, {"metadata": {"name": store.NAME}, "stringData": {"password": "x"}})
    with pytest.raises(Refusal, match="is not ours"):
        store.Store(api).transact({}, put={"/claim": "mine"})
    assert api.get(f"{SECRETS}/{store.NAME}")["data"].keys() == {"password"}
