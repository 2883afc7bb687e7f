import pytest
import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible_collections.cleanjoin.k8s.plugins.doc_fragments._kube import ModuleDocFragment
from ansible_collections.cleanjoin.k8s.plugins.modules import k8s_node_cleanup as module


@pytest.mark.parametrize("task", yaml.safe_load(module.EXAMPLES), ids=lambda task: task["name"])
def test_an_example_has_valid_options(task):
    result = ArgumentSpecValidator(module.ARGUMENT_SPEC).validate(task["cleanjoin.k8s.k8s_node_cleanup"])
    assert result.error_messages == []


def test_the_documented_options_are_the_real_ones():
    documented = {}
    for text in (module.DOCUMENTATION, ModuleDocFragment.DOCUMENTATION):
        documented.update(yaml.safe_load(text)["options"])
    assert documented.keys() == module.ARGUMENT_SPEC.keys()
    for name, spec in module.ARGUMENT_SPEC.items():
        for key in ("type", "default", "required"):
            assert documented[name].get(key) == spec.get(key), name
        for key in ("aliases", "choices"):
            assert list(documented[name].get(key, [])) == spec.get(key, []), name
        for variable in spec.get("fallback", (None, []))[1]:
            assert f"E({variable})" in str(documented[name]["description"])
