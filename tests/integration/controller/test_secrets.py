"""What the real ansible-playbook shows when it is asked to show all it can."""

import json
import re
import shlex
import sys

import pytest
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._input import _settings

from tests.support import surveyed
from tests.support.misplaced import SECRETS, found_in
from tests.support.rescues import rescued

PATHS = ("kubeadm_config", "join_tasks", "verify_tasks", "management_kubeconfig", "kubeconfig_dest", "report")
LOCAL = {"ansible_connection": "local"}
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
def joined_by_the_snap(ansible, tmp_path):
    """A blank control plane joins a cluster with this stored configuration. Returns the output, and all modules."""

    def reply_of(name, *replies):
        """A host's variables. Its Python runs no module: it keeps each in `received`, and replies by their number."""
        script = "".join(
            f"{number}) printf %s {shlex.quote(json.dumps({'replies': [it]}))};; " for number, it in replies
        )
        python = tmp_path / f"python-{name}"
        python.write_text(
            f'#!/bin/sh\ncat "$@" >> {tmp_path}/received\necho >> $0.calls\ncase $(wc -l < $0.calls) in {script} esac\n'
        )
        python.chmod(0o755)
        return {**LOCAL, "ansible_python_interpreter": str(python)}

    def run(stored, **variables):
        cluster = surveyed.cluster(configuration=stored, nodes=json.dumps([surveyed.node(1)]), distribution="k8s-snap")
        cluster |= {"own_server": "https://10.0.0.1:6443", "authority_data": ""}
        first = {"facts": surveyed.joined("cp1", cluster=cluster, distribution="k8s-snap").facts}
        second = {"facts": surveyed.blank("cp2", distribution="k8s-snap").facts}
        hosts = {
            "cp1": reply_of("cp1", (1, first), (4, {"token": "hunter2-of-the-snap"}), ("*", {})),
            "cp2": reply_of("cp2", (1, second), ("*", {})),
        }
        given = json.dumps({"cleanjoin_distribution": "k8s-snap", **variables})
        play = {"roles": ["cleanjoin.k8s.join"]}
        done = ansible({"kube_control_plane": {"hosts": hosts}}, play, "site.yml", "-v", "-e", given)
        assert done.returncode == 0, done.stdout + done.stderr
        assert "step=claim" in done.stdout
        return done.stdout + done.stderr, (tmp_path / "received").read_text()

    return run


def test_credentials_reach_the_host_and_no_header(joined_by_the_snap):
    documents = [{"apiVersion": "v1", "kind": "JoinConfiguration", "token": "hunter2-document"}]

    output, received = joined_by_the_snap("{}", cleanjoin_kubeadm_config=documents)

    drawn = re.findall(r'(?<=")\w{6}\.\w{16}(?=\\)|(?<=")[0-9a-f]{64}(?=\\)', received)
    # A token and a key: for each host's survey ones that are never issued, and then the same for `begin` and `claim`.
    assert (len(drawn), len(set(drawn[4:]))) == (8, 2)
    assert (received.count("hunter2-document"), received.count("hunter2-of-the-snap")) == (3, 1)
    assert [it for it in drawn if it in output] + found_in(output) == []


def test_secrets_of_the_stored_configuration_reach_the_host_and_no_header(joined_by_the_snap):
    output, received = joined_by_the_snap(STORED)

    assert re.search("audit-log-maxage.*30", output)
    assert found_in(output) == []
    assert re.findall(r"hunter2-(flag|proxy)", received) == ["flag", "proxy"] * 2  # for `begin` and for `claim`


def test_the_first_error_is_kept_as_text_unless_no_log_hides_it(ansible, tmp_path):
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

    done = ansible({"all": {"hosts": {"cp1": LOCAL}}}, {"tasks": tasks}, "site.yml", "-vvv")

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
    given = {name: [*SECRETS.values()] for name in _settings.NAMES}
    given["cleanjoin_node_labels"].remove(SECRETS["two lines"])  # Those are two valid labels.
    output, said = refusals(given)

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
