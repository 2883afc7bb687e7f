import json

import pytest
import yaml
from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.testing import patch_module_args
from ansible_collections.cleanjoin.k8s.plugins.modules import _step
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._running import _withheld

from tests.support.misplaced import SECRETS, found_in


def test_a_step_gets_the_stored_configuration_as_it_was_and_shows_none_of_its_secrets(monkeypatch, capsys):
    flags = [{"name": name, "value": value} for name, value in SECRETS.items()]
    stored = {"apiServer": {"extraArgs": flags}, "etcd": {"local": {"extraArgs": {"root-password": 'hunter2"\\é'}}}}
    calls = [{"request": {"configuration": yaml.safe_load(_withheld.withhold(yaml.safe_dump(stored)))}}]
    assert found_in(str(calls)) == []
    received = []
    monkeypatch.setattr(_step, "performer", lambda _: lambda call: received.append(call["request"]) or {})
    monkeypatch.setattr(AnsibleModule, "log", lambda _, text, **__: print(text))

    with (
        patch_module_args({"step": "begin", "calls": json.dumps(_withheld.restored(calls))}),
        pytest.raises(SystemExit),
    ):
        _step.main()

    assert received == [{"configuration": stored}]
    assert found_in(capsys.readouterr().out) == []
