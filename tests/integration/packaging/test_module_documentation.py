"""What ansible-doc says of each module is what the module does."""

import importlib

import pytest
import yaml
from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from tests import reference


@pytest.fixture(params=reference.MODULES)
def name(request):
    return request.param


@pytest.fixture
def declared(name, monkeypatch):
    def intercept(_, **declaration):
        del declaration["supports_check_mode"]
        raise SystemExit(declaration)

    monkeypatch.setattr(AnsibleModule, "__init__", intercept)
    with pytest.raises(SystemExit) as intercepted:
        importlib.import_module(f"ansible_collections.cleanjoin.k8s.plugins.modules.{name}").main()
    return intercepted.value.args[0]


def test_the_documented_options_are_the_real_ones(name, declared):
    def essence(spec):
        lists = (sorted(spec.get(key, ())) for key in ("choices", "aliases"))
        return [*map(spec.get, ("type", "elements", "default", "required")), *lists]

    documented, real = reference.module_docs()[name]["doc"]["options"], declared["argument_spec"]
    assert {key: essence(it) for key, it in documented.items()} == {key: essence(it) for key, it in real.items()}
    for key, spec in real.items():
        for variable in spec.get("fallback", (None, []))[1]:
            assert f"E({variable})" in str(documented[key]["description"])


def test_the_examples_have_valid_options(name, declared):
    def uses(tasks):
        for task in tasks:
            yield from uses(task.get("block", []) + task.get("rescue", []))
            if f"cleanjoin.k8s.{name}" in task:
                yield task[f"cleanjoin.k8s.{name}"] or {}

    examples = [use for doc in reference.module_docs().values() for use in uses(yaml.safe_load(doc["examples"]))]
    assert examples
    for example in examples:
        assert ArgumentSpecValidator(**declared).validate(example).error_messages == []
