import re

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Refusal
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils import _documents, _settings

from tests.support.programs import CHECKOUT

JOIN = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: JoinConfiguration\n"


def test_answers_as_a_survey_gives_them():
    given = {"step_timeout": " 30 ", "report": "", "hosts": "a, b\nc", "address": "[2001:DB8:0::4]", "node_name": "N1"}
    assert _settings.parse({f"cleanjoin_{name}": value for name, value in given.items()}) == _settings.Settings(
        step_timeout=30, hosts=["a", "b", "c"], address="2001:db8::4", node_name="n1"
    )


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("step_timeout", value) for value in (0, -1, "soon", 1.5, True, 10**9)),
        *(("hosts", value) for value in ("", [], [3])),
        ("on_failure", "ignore"),
        ("address", "10.0.0.256"),
        ("node_name", "a b"),
        ("kubeadm_config", {"token": "secret"}),
        ("report", True),
        ("distribution", "k3s"),
        *(("snap_config", value) for value in ("a.yaml", {"token": "secret"}, {"worker": {"etcd-port": "secret"}})),
    ],
)
def test_a_wrong_value_is_refused_by_its_variables_name(name, value):
    with pytest.raises(Refusal, match=f"^cleanjoin_{name} ") as refusal:
        _settings.parse({f"cleanjoin_{name}": value})
    assert "secret" not in str(refusal.value)


def test_the_manual_lists_exactly_the_variables():
    listed = re.findall(r"^\| `(cleanjoin_\w+)`", (CHECKOUT / "docs/reference.md").read_text(), re.MULTILINE)
    assert sorted(listed) == sorted(_settings.NAMES)


def test_documents_as_editors_save_them():
    text = "\ufeff---\n---\n" + JOIN + "---\napiVersion: x\nkind: ResetConfiguration\n---\n"
    assert [document["kind"] for document in _documents.parse(text.replace("\n", "\r\n"), "f")] == ["JoinConfiguration"]


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("token: secret\n  x: y", "not valid YAML at line 2"),
        ("- secret", "no apiVersion and kind"),
        (f"{JOIN}---\n{JOIN}", "a second JoinConfiguration"),
        ("apiVersion: v1\nkind: Pod", "of the kind Pod"),
        (f"{JOIN}nodeRegistration: secret", "nodeRegistration must be a mapping"),
        (f"{JOIN}nodeRegistration: {{kubeletExtraArgs: [secret]}}", "needs a name"),
    ],
)
def test_a_broken_file_is_refused_without_being_quoted(text, why):
    with pytest.raises(Refusal, match=why) as refusal:
        _documents.parse(text, "f")
    assert "secret" not in str(refusal.value)
