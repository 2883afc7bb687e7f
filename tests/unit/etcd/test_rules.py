from dataclasses import replace

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Refusal
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd.matching import Selector, initial_cluster, select
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd.model import Member
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd.quorum import keeps_quorum, may_grow
from hypothesis import given
from hypothesis import strategies as st


def member(number: int, name: str, is_learner: bool = False) -> Member:
    return Member(f"{number:x}", name, (f"https://host{number}:2380",), (), is_learner)


# Few names, so that they are often missing or shared.
clusters = st.lists(st.tuples(st.sampled_from(["", "x", "y", "z"]), st.booleans()), min_size=1, max_size=7).map(
    lambda traits: [member(number, *each) for number, each in enumerate(traits, 1)]
)
selectors = st.builds(
    Selector,
    id=st.none() | st.integers(1, 8).map("{:x}".format),
    peer_urls=st.lists(st.integers(1, 8).map("https://host{}:2380".format), max_size=2).map(tuple),
    name=st.none() | st.sampled_from("wxyz"),
)


@given(clusters, st.data())
def test_quorum_is_kept_when_working_voters_outnumber_the_rest(members: list[Member], data: st.DataObject) -> None:
    leaving = data.draw(st.sampled_from(members))
    working = data.draw(st.sets(st.sampled_from([each.id for each in members])))
    votes = [1 if each.id in working else -1 for each in members if each != leaving and not each.is_learner]

    assert keeps_quorum(members, leaving, working) == (sum(votes) > 0)


@pytest.mark.parametrize(
    ("voters", "working", "kept"),
    [(1, "1", False), (2, "12", True), (3, "12", False), (3, "23", True), (4, "123", True), (5, "123", False)],
)
def test_removing_the_first_voter(voters: int, working: str, kept: bool) -> None:
    members = [member(number, f"cp{number}") for number in range(1, voters + 1)]
    assert keeps_quorum(members, members[0], set(working)) == kept


@given(clusters, selectors)
def test_a_selection_contradicts_nothing_and_absence_means_no_trace(members: list[Member], selector: Selector) -> None:
    try:
        chosen = select(members, selector)
    except Refusal:
        with pytest.raises(Refusal):
            select(members[::-1], selector)
        return

    for other in (each for each in members if each != chosen):
        assert other.id != selector.id
        assert other.name != selector.name
        assert other.peer_urls[0] not in selector.peer_urls
    if chosen:
        assert selector.id in (None, chosen.id)
        assert set(selector.peer_urls) <= set(chosen.peer_urls)
        assert not (selector.name and chosen.name) or selector.name == chosen.name


@given(clusters, st.data())
def test_each_member_is_found_by_its_id_and_by_its_url(members: list[Member], data: st.DataObject) -> None:
    wanted = data.draw(st.sampled_from(members))
    assert select(members, Selector(id=wanted.id)) == select(members, Selector(peer_urls=wanted.peer_urls)) == wanted


def test_an_unnamed_member_agrees_with_any_name_but_is_not_found_by_one() -> None:
    unnamed = member(2, "")
    assert select([unnamed], Selector(peer_urls=unnamed.peer_urls, name="cp2")) == unnamed
    assert select([unnamed], Selector(name="cp2")) is None


@given(clusters)
def test_initial_cluster_has_every_member_under_a_name_of_its_own(members: list[Member]) -> None:
    newcomer = member(9, "", is_learner=True)

    entries = dict(entry.split("=") for entry in initial_cluster([*members, newcomer], newcomer, "x").split(","))

    assert entries.pop("x") == newcomer.peer_urls[0]
    assert "" not in entries
    assert sorted(entries.values()) == [each.peer_urls[0] for each in members]


def test_initial_cluster_spells_urls_as_etcd_has_them() -> None:
    first, newcomer = replace(member(1, "cp1"), registered_peer_urls=("https://HOST1:2380",)), member(2, "")
    assert initial_cluster([first, newcomer], newcomer, None) == "2=https://host2:2380,cp1=https://HOST1:2380"


@pytest.mark.parametrize(
    ("voters", "working", "allowed"),
    [(1, 1, True), (2, 2, True), (3, 2, False), (4, 3, True), (5, 3, False), (5, 4, True)],
)
def test_a_voter_is_added_only_if_quorum_can_do_without_it(voters, working, allowed):
    assert may_grow(voters, working) == allowed


def test_a_selector_does_not_spell_out_a_secret_for_warnings_and_progress():
    assert "cp2" in str(Selector(name="cp2"))
    assert "hunter2" not in str(Selector(name="users:\n- token: hunter2"))
