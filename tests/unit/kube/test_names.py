import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Refusal
from ansible_collections.cleanjoin.k8s.plugins.module_utils._kube.node_cleanup import NodeCleanup, leftovers
from ansible_collections.cleanjoin.k8s.plugins.module_utils._kube.resources import is_dns_name
from hypothesis import given
from hypothesis import strategies as st

names = st.from_regex(r"[a-z0-9]{1,9}([.-][a-z0-9]{1,9}){0,4}", fullmatch=True)


@given(names, st.sampled_from("/,=!?#%& \nN"), st.just("") | names)
def test_a_name_that_could_bend_a_path_or_a_selector_is_refused(start, character, end):
    assert is_dns_name(start)
    with pytest.raises(Refusal):
        leftovers(None, start + character + end)


@pytest.mark.parametrize("name", ["", "..", "n" * 254])
def test_an_empty_or_impossible_name_is_refused(name):
    with pytest.raises(Refusal):
        NodeCleanup(None, name)
