"""What differs on the oldest ansible-core that we support, and on those before it. No host can be reached."""

import json

import pytest

from tests.scenarios.rig.controller import OLDEST, ansible_programs
from tests.support.programs import CHECKOUT
from tests.support.rescues import rescued

JOIN = {"apiVersion": "kubeadm.k8s.io/v1beta4", "kind": "JoinConfiguration"}


@pytest.fixture
def programs():
    return ansible_programs(OLDEST)


@pytest.mark.exhaustive
@pytest.mark.parametrize("playbook", ["cluster", "recover"])
@pytest.mark.parametrize("version", ["2.14.18", "2.15.13"])
def test_an_older_one_gets_one_line_with_words_that_the_runbook_has(ansible, refusing_host, version, playbook):
    inventory = {"kube_control_plane": {"hosts": {"cp1": refusing_host, "cp2": refusing_host}}}
    [row] = (line for line in (CHECKOUT / "docs/runbook.md").read_text().splitlines() if "Upgrade ansible-core" in line)

    done = ansible(inventory, (), f"cleanjoin.k8s.{playbook}", programs=ansible_programs(version))

    [error] = (line for line in done.stdout.splitlines() if line.startswith("fatal:"))
    assert done.returncode
    assert done.stdout.count("\nTASK [") == 1
    assert row.split("`")[1] in error
    assert f"this is {version}" in error
    assert "pip install 'ansible-core>=2.16'" in error


def test_a_name_that_it_would_evaluate_is_refused(ansible, refusing_host):
    done = ansible({"kube_control_plane": {"hosts": {"cp{{ 6*7 }}": refusing_host}}}, (), "cleanjoin.k8s.join")

    assert "takes the inventory's name cp{{ 6*7 }} for a template" in done.stdout
    assert done.stdout.count("\nTASK [") == 1


@pytest.mark.parametrize("native", ["0", "1"])
def test_variables_mean_what_they_mean_on_the_newer_ones(ansible, refusing_host, tmp_path, monkeypatch, native):
    monkeypatch.setenv("ANSIBLE_JINJA2_NATIVE", native)
    (tmp_path / "join.json").write_text(json.dumps({**JOIN, "nodeRegistration": {"name": "from-json"}}))
    (tmp_path / "{{ 6*7 }}.yml").write_text("[]")
    omitted = "{{ unset | default(omit) }}"
    cases = [
        ({"node_name": "{{ number }}"}, "node_name", "1e3"),
        ({"step_timeout": "{{ seconds * 2 }}" if native == "1" else "20"}, "step_timeout", 20),
        ({"node_name": omitted, "kubeadm_config": [{**JOIN, "nodeRegistration": {"name": omitted}}]}, "node_name", ""),
        ({"kubeadm_config": "{{ lookup('file', 'join.json') }}"}, "node_name", "from-json"),
        ({"verify_tasks": "{{ '{' * 2 }} 6*7 }}.yml"}, "problem", "takes the path of cleanjoin_verify_tasks"),
        ({"kubeadm_config": "token hunter2 {{ 6 *"}, "problem", "cannot be evaluated: template error"),
        ({"kubeadm_config": "{{ secret }}"}, "problem", "cannot be evaluated: 'unset' is undefined"),
        ({"kubeadm_config": "{{ broken }}"}, "problem", "cannot be evaluated: template error"),
    ]
    tasks = [
        {
            "cleanjoin.k8s._survey": {"operation": "join", "control_plane": True},
            "vars": {f"cleanjoin_{name}": it for name, it in given.items()},
        }
        for given, _, _ in cases
    ]
    play = {
        "vars": {
            "number": "1e3",
            "seconds": "{{ 5 + 5 }}",
            "secret": "hunter2 {{ unset }}",
            "broken": "hunter2 {{ 6 *",
        },
        "tasks": tasks,
    }

    done = ansible({"all": {"hosts": {"cp1": refusing_host}}}, play, "site.yml", "-v")

    results = [json.loads(it.partition(" => ")[2]) for it in done.stdout.splitlines() if it.startswith("ok: ")]
    for (_, key, expected), result in zip(cases, results, strict=True):
        if key == "problem":
            assert expected in result["problem"]
        else:
            assert result["problem"].startswith("cp1 cannot be reached")
            assert result["settings"][key] == expected
    assert "hunter2" not in done.stdout + done.stderr


def test_an_error_that_it_does_not_mark_as_unsafe_is_not_evaluated(ansible, refusing_host, tmp_path):
    (tmp_path / "said").write_text("{{ 6 * 7 }}")
    task = rescued({"set_fact": {"{{ lookup('file', 'said') }}": 1}})

    done = ansible({"all": {"hosts": {"cp1": refusing_host}}}, {"tasks": [task]})

    assert "KEPT The variable name '{{ 6 * 7 }}' is not valid" in done.stdout
