"""Our reader for hosts, held against PyYAML."""

import json

import pytest
import yaml
from ansible_collections.cleanjoin.k8s.plugins.module_utils import _yaml
from hypothesis import given
from hypothesis import strategies as st

TEXT = st.text(st.sampled_from(" -=:#,'\"\\/[]{}*&!|%ab1é"), max_size=40)
KEYS = TEXT.filter(bool)
VALUES = st.recursive(TEXT, lambda inner: st.lists(inner, max_size=4) | st.dictionaries(KEYS, inner, max_size=4))


@given(
    st.dictionaries(KEYS, VALUES, max_size=4),
    st.sampled_from([False, True, None]),
    st.sampled_from([None, "'", '"']),
    st.integers(2, 5),
    st.integers(20, 80),
)
def test_it_reads_what_a_library_writes(value, flow, quote, indent, width):
    style = {"default_flow_style": flow, "default_style": quote, "indent": indent, "width": width}
    assert _yaml.load(yaml.safe_dump(value, **style)) == value
    assert _yaml.load(json.dumps(value, indent=indent)) == value


@pytest.mark.parametrize(
    "text",
    [
        "# first\n---\na: b  # why\n\n# c: d\ne:\n\n  - f#g\n  # - h\n  -   i: j\n      k: l\n---\nm: n\n",
        "a:\n- b\n- - c\n  - d\ne: [f, {g: h}, ]\ni: null\nj:\n",
        "base: &base\n  a: b\n  c: d\nother:\n  <<: *base\n  c: e\nlist: [&x y, *x]\n",
        "a: |-\n  b: c\n\n  # d\ne: !!str f\n",
        "- --initial-cluster=a=https://[::1]:2380,b=https://x:1\n- --name=one\n  two\n",
        "",
    ],
)
def test_it_reads_what_people_write(text):
    assert _yaml.load(text) == next(yaml.safe_load_all(text), None)


@pytest.mark.parametrize(("text", "line"), [("a:\n  b: c\n d: e\n", 3), ("a: [b\nc: d\n", 2), ("a: *b\n", 1)])
def test_an_error_names_its_line(text, line):
    with pytest.raises(ValueError, match=f"line {line} "):
        _yaml.load(text)
