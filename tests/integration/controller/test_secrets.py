"""What the real ansible-playbook shows when it is asked to show all it can."""

import json
import re
import sys

import pytest
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._input import _settings

from tests.support.misplaced import SECRETS, found_in

PATHS = ("kubeadm_config", "join_tasks", "verify_tasks", "management_kubeconfig", "kubeconfig_dest", "report")
STORED = """
apiServer:
  extraArgs: [{name: oidc-client-secret, value: hunter2-flag}, {name: audit-log-maxage, value: "30"}]
  extraEnvs: [{name: HTTPS_PROXY, value: "http://admin:hunter2-proxy@127.0.0.1:1"}]
"""


@pytest.fixture(autouse=True)
def arguments_are_shown(monkeypatch):
    monkeypatch.setenv("ANSIBLE_DISPLAY_ARGS_TO_STDOUT", "1")
    monkeypatch.setenv("ANSIBLE_DISPLAY_SKIPPED_HOSTS", "0")  # The header then waits, and has the evaluated arguments.


@pytest.fixture
def agreeing_host(tmp_path):
    """A host's variables. Its Python runs no module: it keeps each in `received`, and has one reply to all."""
    reply = {"reached": "seal", "peer_url": "", "taints": [], "usable": True, "has_joined": True, "lacks": []}
    (tmp_path / "reply").write_text(json.dumps({"replies": [reply]}))
    (tmp_path / "python").write_text(f'#!/bin/sh\ncat "$@" >> {tmp_path}/received\ncat {tmp_path}/reply\n')
    (tmp_path / "python").chmod(0o755)
    return {"ansible_connection": "local", "ansible_python_interpreter": str(tmp_path / "python")}


def test_credentials_reach_the_host_and_no_header(ansible, agreeing_host, tmp_path):
    attempt = {"id": "1", "kind": "control_plane", "token_id": "abcdef"}
    task = {"attempt": attempt, "name": "cp2", "address": "", "join_tasks": "", "cut_off": {}}
    task |= {"is_handed_over": True, "verify_tasks": "", "committed": {"outcome": "committed"}}
    given = {
        "__cleanjoin_task": task,
        "__cleanjoin_plan": {"helpers": ["cp2"], "target": {"configuration": {}}},
        "__cleanjoin_helper": {"name": "cp2"},
        "__cleanjoin_invitation": {"text": "hunter2-of-the-snap"},
        "cleanjoin_kubeadm_config": [{"apiVersion": "v1", "kind": "JoinConfiguration", "token": "hunter2-document"}],
    }
    play = {"tasks": [{"import_role": {"name": "cleanjoin.k8s.join", "tasks_from": "hand_over"}}]}

    done = ansible({"all": {"hosts": {"cp2": agreeing_host}}}, play, "site.yml", "-v", "-e", json.dumps(given))

    assert done.returncode == 0, done.stdout + done.stderr
    assert "step=claim" in done.stdout
    received = (tmp_path / "received").read_text()
    drawn = re.findall(r'abcdef\.\w{16}|(?<=")[0-9a-f]{64}(?=\\)', received)
    assert (len(drawn), len(set(drawn))) == (4, 2)  # a token and a key, for `begin` and for `claim`
    assert (received.count("hunter2-document"), received.count("hunter2-of-the-snap")) == (2, 1)
    assert [it for it in drawn if it in done.stdout + done.stderr] + found_in(done.stdout + done.stderr) == []


def test_secrets_of_the_stored_configuration_reach_the_host_and_no_header(ansible, agreeing_host, tmp_path):
    (tmp_path / "reply").write_text(json.dumps({"replies": [{"facts": {"cluster": {"configuration": STORED}}}]}))
    given = {"configuration": "{{ survey.facts.cluster.configuration | from_yaml }}"}
    tasks = [
        {"cleanjoin.k8s._survey": {"operation": "join"}, "register": "survey"},
        {"name": "Reply without it from now on", "raw": "echo {} > reply"},
        {"name": "Pass it on", "cleanjoin.k8s._host_step": {"step": "begin", "attempt": {}, "given": given}},
    ]

    done = ansible({"all": {"hosts": {"cp1": agreeing_host}}}, {"tasks": tasks}, "site.yml", "-v")

    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search("Pass it on.*audit-log-maxage.*30", done.stdout)
    assert found_in(done.stdout + done.stderr) == []
    assert re.findall(r"hunter2-(\w+)", (tmp_path / "received").read_text()) == ["flag", "proxy"]


def test_the_first_error_is_kept_as_text_unless_no_log_hides_it(ansible, agreeing_host, tmp_path):
    def rescued(task, **keywords):
        keep = {"include_role": {"name": "cleanjoin.k8s.revert", "tasks_from": "keep_error"}}
        show = {"debug": {"msg": "KEPT {{ __cleanjoin_error.result.msg }}"}}
        return {"block": [{"block": [task], **keywords}], "rescue": [keep, show]}

    (tmp_path / "secret").write_text("hunter2")
    (tmp_path / "odd").write_text("{{ 6 * 7 }}")
    (tmp_path / "library").mkdir()
    (tmp_path / "library/crash.py").write_text("import ansible.module_utils.basic\nraise KeyError('the-key')\n")
    secret = {"fail": {"msg": "{{ lookup('file', 'secret') }}"}}
    tasks = [
        rescued({**secret, "no_log": True}),
        rescued({**secret, "no_log": True, "loop": [1]}),
        rescued(secret, no_log=True),
        rescued({"template": {"src": "{{ lookup('file', 'odd') }}", "dest": "never"}}),
        rescued({"crash": {}, "vars": {"ansible_python_interpreter": sys.executable}}),
    ]

    done = ansible({"all": {"hosts": {"cp1": agreeing_host}}}, {"tasks": tasks}, "site.yml", "-vvv")

    *hidden, odd, crash = re.findall('"msg": "KEPT (.*)"', done.stdout)
    assert hidden == ["The task failed. Its result is hidden by no_log."] * 3
    assert "{{ 6 * 7 }}" in odd
    assert "the-key" in crash
    assert "Traceback" not in crash
    # Ansible 2.19 itself shows the message of a `fail`, in spite of no_log.
    assert found_in(re.sub(r"(?m)^\[ERROR\]: Task failed: .*", "", done.stdout + done.stderr)) == []


@pytest.fixture
def refusals(ansible, refusing_host, tmp_path):
    """Gives each variable each of its values. Returns all output, and by variable what was said to each value."""

    def of(values):
        def task(name):
            reader = "_select" if name in _settings.RUN_WIDE else "_survey"
            return {
                f"cleanjoin.k8s.{reader}": {"operation": "join", "control_plane": True},
                "vars": {name: f"{{{{ given.{name}[item] }}}}"},
                "loop": [*range(len(values[name]))],
                "register": f"said_{name}",
                "ignore_errors": True,
            }

        said = ", ".join(f"'{name}': said_{name}.results" for name in values)
        keep = {"local_action": {"module": "copy", "dest": "said", "content": f"{{{{ {{{said}}} | to_json }}}}"}}
        (tmp_path / "given.json").write_text(json.dumps({"given": values}))
        play = {"tasks": [*map(task, values), {**keep, "no_log": True}]}
        done = ansible({"kube_control_plane": {"hosts": {"cp1": refusing_host}}}, play, "site.yml", "-vvve@given.json")
        assert done.returncode == 0, done.stdout + done.stderr
        results = json.loads((tmp_path / "said").read_text())
        messages = {name: [it.get("problem") or it.get("msg", "") for it in results[name]] for name in values}
        return done.stdout + done.stderr, messages

    return of


def test_no_variable_gives_a_secret_back(refusals):
    output, said = refusals({name: [*SECRETS.values()] for name in _settings.NAMES})

    assert found_in(output) == []
    for name in PATHS:
        for form, message in zip(SECRETS, said[f"cleanjoin_{name}"], strict=True):
            assert re.match(rf"(Document 1 of )?cleanjoin_{name} (must be (the path|text)|has no apiV)", message), form


def test_nor_does_a_file_a_document_or_a_template(refusals, tmp_path):
    def document(**fields):
        return [{"apiVersion": "v1", "kind": "JoinConfiguration", **fields}]

    pem, url = SECRETS["PEM"], SECRETS["URL"]
    (tmp_path / "tasks.yml").write_text(json.dumps([[pem]]))
    (tmp_path / "more.yml").write_text(json.dumps([{"block": url}]))
    template = f"{{{{ lookup('file', '{SECRETS['base64']}') }}}}"

    output, said = refusals(
        {
            "cleanjoin_kubeadm_config": [document(kind=pem), document(nodeRegistration={"name": url})],
            "cleanjoin_verify_tasks": ["tasks.yml", "more.yml"],
            **dict.fromkeys(("cleanjoin_address", "cleanjoin_report"), (template,)),
        }
    )

    assert found_in(output) == []
    assert all(re.search("cleanjoin_|JoinConfiguration", it) for messages in said.values() for it in messages)


def test_a_harmless_mistake_is_named(refusals):
    mistakes = {
        **dict.fromkeys(("kubeadm_config", "verify_tasks", "report"), "/Users/JaneDoe/Projects/Cluster2/Files/a b.yml"),
        **dict.fromkeys(("control_plane_group", "worker_group", "hosts", "on_failure", "step_timeout"), "wrokers"),
        "address": "[2001:db8::4]:6443",
        "node_name": "deploy@n1",
    }

    _, said = refusals({f"cleanjoin_{key}": [it] for key, it in mistakes.items()})
    _, of_a_template = refusals({"cleanjoin_old_name": ["{{ nmae }}"]})

    assert "'nmae' is undefined" in of_a_template["cleanjoin_old_name"][0]
    assert [name for name, mistake in mistakes.items() if mistake not in said[f"cleanjoin_{name}"][0]] == []
