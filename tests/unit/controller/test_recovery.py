from dataclasses import asdict, replace

from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._revert import _recovery

from tests.support.attempts import an_attempt
from tests.support.inspected import Scene
from tests.support.surveyed import blank, cluster, joined, lost

ATTEMPT = asdict(replace(an_attempt(), machine_id="m2", hostname="N2", cluster_uid="one"))
RECORD = {"attempt": ATTEMPT, "decided": False}


def first(*records, fresh=True, name="cp1", unreadable=()):
    listing = {"attempts": list(records), "unreadable": dict(unreadable), "fresh": fresh}
    return joined(name, cluster=cluster(), records=listing)


def interrupted(can_advance=True, **changes):
    return blank("cp2", unfinished={"attempt": ATTEMPT | changes, "can_advance": can_advance, "has_acted": True})


def find(*hosts, with_hostless=True):
    return _recovery.find(hosts, with_hostless=with_hostless)


def test_an_attempt_may_be_live_until_its_host_or_its_record_rules_that_out():
    assert find(first(RECORD), interrupted()).own["cp2"].may_be_live
    assert find(first(RECORD), lost("cp2")).own["cp2"].may_be_live
    assert not find(first(RECORD), interrupted(can_advance=False)).own["cp2"].may_be_live
    assert not find(first(RECORD | {"decided": True}), interrupted()).own["cp2"].may_be_live


def test_a_record_goes_to_its_machine_before_a_host_that_has_its_name():
    renamed, namesake = replace(blank("cp2"), name="other"), blank("cp2", machine_id="new")
    assert list(find(first(RECORD), namesake, renamed).own) == ["other"]
    assert "another machine" in find(first(RECORD), namesake).own["cp2"].out_of_reach


def test_a_record_never_goes_to_a_clone():
    record = RECORD | {"attempt": ATTEMPT | {"addresses": ["10.0.0.2"], "mac_addresses": ["card 2"]}}
    clone = blank("cp3", machine_id="m2", hostname="N2", mac_addresses=["card 3"])
    assert find(first(record), clone, with_hostless=False).own == {}

    case = find(first(record), replace(clone, name="cp2")).own["cp2"]
    assert case.is_replaced
    assert "another machine" in case.out_of_reach


def test_only_a_run_on_the_whole_inventory_takes_up_the_attempts_of_other_hosts():
    hosts = first(RECORD, unreadable={"/cleanjoin/attempts/n9": "It is damaged."}), blank("cp3")
    assert find(*hosts, with_hostless=False) == _recovery.Findings()
    found = find(*hosts)
    assert [case.has_no_host for case in found.hostless.values()] == [True]
    assert found.refusals == {"/cleanjoin/attempts/n9": "It is damaged."}


def test_a_journal_that_cannot_be_trusted_holds_back_the_clusters_half_too():
    for host in (replace(lost("cp2"), has_unreadable_journal=True), interrupted(cluster_uid="another")):
        found = find(first(RECORD), host)
        assert (found.own, found.hostless, list(found.refusals)) == ({}, {}, ["cp2"])


def test_a_listing_with_quorum_wins_over_one_without():
    assert find(first(RECORD, fresh=False), first(name="cp3"), blank("cp2")).own == {}
    assert "cp2" in find(first(RECORD, fresh=False), blank("cp2")).own


def test_a_cluster_that_cannot_be_asked_is_not_clean():
    assert "cp1 cannot be reached" in _recovery.why_nothing_is_known([lost("cp1"), blank("w1")])
    assert _recovery.why_nothing_is_known([lost("cp2"), first()]) == ""
    assert _recovery.why_nothing_is_known([blank("cp1")]) == ""


def test_an_interrupted_departure_is_finished_before_the_record_of_a_committed_join():
    scene = Scene("cp1", "cp2", "cp3", "w4")
    scene.power_off("cp2")
    for attempt in (an_attempt(), replace(an_attempt(id="later"), departure="remove")):
        scene.records.append({"attempt": asdict(attempt), "committed": True, "decided": True})
    found = _recovery.find(scene.lineup("cp2").hosts, with_hostless=True)
    assert (found.own["cp2"].attempt.id, found.hostless) == ("later", {})
