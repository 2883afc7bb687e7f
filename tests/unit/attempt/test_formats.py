"""What was stored in each format opens whole, and what cannot be trusted does not open at all.

The fixtures are as the code of each format wrote them on the lab: a kept control-plane join in
formats 1 and 4 to 7, an interrupted removal in format 2, and a kept join of the snap's stand-in in format 3.
restore-5.json is the journal of a kept restore, renewal-6.json that of a kept renewal, and update-7.json that of a
kept reconfiguration, whose keys in etcd are in reconfiguration-7.json.
"""

import json
from dataclasses import asdict, replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._attempt import journal, record
from ansible_collections.cleanjoin.k8s.plugins.module_utils._attempt.reconfiguration import Reconfiguration
from ansible_collections.cleanjoin.k8s.plugins.module_utils._attempt.stored import FORMAT, Unreadable, to_stored
from ansible_collections.cleanjoin.k8s.plugins.module_utils._host import identity

FIXTURES = Path(__file__).with_name("fixtures")
VERSIONS = range(1, FORMAT + 1)


NO_CHANGE = {"change": "", "labels_and_taints": {}}


def as_of_format_6(earlier):
    """Those before it know no change, no teardown and no labels."""
    earlier["attempt"] |= NO_CHANGE
    earlier |= {"teardown": None, "renewal": None}
    return as_of_format_7(earlier)


def as_of_format_7(earlier):
    return earlier | {"update": None}


def stored(kind, version=FORMAT):
    return json.loads((FIXTURES / f"{kind}-{version}.json").read_text())


@pytest.fixture
def load(tmp_path, monkeypatch):
    def on_its_machine(text, version=FORMAT, kind="journal", **changes):
        attempt = stored(kind, version)["attempt"]
        n2 = identity.Machine(attempt["machine_id"], "n2", ["10.77.0.2", "fd77::2"], "", ["02:77:00:00:00:02"], "later")
        monkeypatch.setattr(journal, "STORE", tmp_path)
        monkeypatch.setattr(identity, "here", lambda: replace(n2, **changes))
        (tmp_path / attempt["id"]).mkdir(exist_ok=True)
        (tmp_path / attempt["id"] / "journal.json").write_text(text)
        return journal.unfinished()

    return on_its_machine


@pytest.mark.parametrize("version", VERSIONS)
def test_each_format_opens_whole(load, version):
    kept, written = stored("journal", version), stored("record", version)
    assert kept["format"] == written["format"] == version

    opened = (
        to_stored(asdict(load(json.dumps(kept), version))),
        record.Record.parse("key", json.dumps(written)).to_text(),
    )

    if version == 1:  # It knows only joins.
        kept["attempt"]["departure"] = written["attempt"]["departure"] = ""
        written["leaver"] = {}
    if version <= 2:  # They know only kubeadm with stacked etcd, and our own steps.
        for each in (kept, written):
            each["attempt"] |= {"distribution": "kubeadm", "datastore": "etcd", "join_tasks": False, "addresses": []}
        kept["snapshot"] |= {"kubelet_unit": "kubelet.service", "other_services": {}, "runtime_unit": ""}
        kept["layout"]["others"], written["before"] = [], {}
    if version <= 3:  # They know a member only by its peer URL, and no hardware.
        for each in (kept, written):
            each["attempt"] |= {"system_uuid": "", "mac_addresses": [], "boot_id": ""}
        kept |= {"failed_step": "", "taken_back": 0, "was_in_use": False, "leaver": None}
        written |= {"was_vacant": False, "member_id": "", "was_in_use": False}
    if version <= 4:  # They know no restore.
        kept["restoring"] = None
    if version <= 5:
        kept = as_of_format_6(kept)
        written["attempt"] |= NO_CHANGE
        written |= {"was_ready": False, "node_uid": "", "in_maintenance": False}
    if version <= 6:  # They know no update.
        kept = as_of_format_7(kept)
        written |= {"is_drained": False, "stored_version": "", "annotations": {}}
    assert [*map(json.loads, opened)] == [kept | {"format": FORMAT}, written | {"format": FORMAT}]


def test_a_restores_journal_opens_whole(load):
    kept = stored("restore", 5)
    opened = load(json.dumps(kept), 5, kind="restore")
    assert json.loads(to_stored(asdict(opened))) == as_of_format_6(kept) | {"format": FORMAT}
    assert [it["host"] for it in opened.restoring.attempts] == ["cp1", "cp2"]


def test_a_renewals_journal_opens_whole(load):
    kept = stored("renewal", 6)
    opened = load(json.dumps(kept), 6, kind="renewal")
    assert json.loads(to_stored(asdict(opened))) == as_of_format_7(kept) | {"format": FORMAT}
    assert "apiserver" in opened.renewal.certificates


def test_a_reconfigurations_journal_and_record_open_whole(load):
    kept, keys = stored("update", 7), stored("reconfiguration", 7)
    opened = load(json.dumps(kept), 7, kind="update")
    assert json.loads(to_stored(asdict(opened))) == kept | {"format": FORMAT}

    def items(prefix):
        return {key: it for key, it in keys.items() if key.startswith(prefix)}

    found = Reconfiguration(SimpleNamespace(get=keys.get, items=items))
    [taken] = found.hosts()
    assert (found.read().id, found.read().state) == (opened.update.reconfiguration, "open")
    assert (taken.attempt, taken.update) == (opened.attempt, replace(opened.update, installation=""))


def test_a_journal_that_is_torn_anywhere_is_refused(load):
    text = json.dumps(stored("journal"))
    for length in range(0, len(text), 97):
        for torn in (text[:length], text[:length].ljust(len(text), "\0")):
            with pytest.raises(Unreadable, match="is damaged"):
                load(torn)


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (lambda it: it.update(format=FORMAT + 1), f"has format {FORMAT + 1}.*Upgrade"),
        (lambda it: it.pop("format"), "is not ours"),
        (lambda it: it.pop("state"), "is damaged"),
        (lambda it: it.pop("intents"), "is damaged"),
        (lambda it: it.pop("snapshot"), "is damaged"),
        (lambda it: it.update(state="other"), "is damaged"),
        (lambda it: it["attempt"].update(step_timeout="soon"), "is damaged"),
        (lambda it: it["attempt"].update(machine_id="another"), "is foreign"),
        (lambda it: it["attempt"].update(id="../../etc"), "is foreign"),
    ],
)
def test_a_journal_that_is_not_this_hosts_or_this_releases_is_refused(load, change, why):
    content = stored("journal")
    change(content)
    with pytest.raises(Unreadable, match=why):
        load(json.dumps(content))


@pytest.mark.parametrize("version", VERSIONS)
def test_an_unfinished_journal_that_came_with_a_cloned_disk_is_not_the_clones(load, version):
    clone = {"hostname": "n3", "addresses": ["10.77.0.3"], "mac_addresses": ["02:77:00:00:00:03"]}
    with pytest.raises(
        Unreadable, match=r"is foreign: it was written on n2 .* this is n3 .* Do not run `kubeadm reset`"
    ):
        load(json.dumps(stored("journal", version)), version, **clone)


def test_a_finished_journal_that_came_with_a_cloned_disk_is_in_nobodys_way(load):
    content = stored("journal") | {"state": "reverted"}
    content["attempt"]["machine_id"] = "the template's"
    assert load(json.dumps(content)) is None


@pytest.mark.parametrize(
    ("text", "why"), [('{"format": 99}', "has format 99"), ('{"format": 1}', "damaged"), ("[]", "damaged")]
)
def test_a_record_that_cannot_be_read_is_named_and_hides_no_other(text, why):
    found = record.describe_all({"/cleanjoin/attempts/a": text, "/cleanjoin/attempts/b": json.dumps(stored("record"))})
    assert why in found["unreadable"]["/cleanjoin/attempts/a"]
    assert [it["attempt"] for it in found["attempts"]] == [stored("record")["attempt"]]
