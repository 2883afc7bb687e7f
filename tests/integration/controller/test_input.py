"""Variables as people give them, through the real ansible-playbook. No host can be reached."""

import json
import shlex

import pytest
from ansible.parsing.vault import VaultLib, VaultSecret
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._outcome import playbook_command

JOIN = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: JoinConfiguration\nnodeRegistration:\n  name: "
ODD = ["w1 2", "w1,w2", 'it\'s "{{ 6*7 }}"', "$(id);`id`", "w*", "é=1"]


@pytest.fixture
def report(ansible, refusing_host, tmp_path):
    def of(playbook, *arguments, workers=()):
        inventory = {"kube_control_plane": ["cp1"], "kube_node": workers}
        inventory = {group: {"hosts": dict.fromkeys(hosts, refusing_host)} for group, hosts in inventory.items()}
        done = ansible(inventory, (), playbook, "-ecleanjoin_report=report.json", *arguments)
        assert (tmp_path / "report.json").exists(), done.stdout + done.stderr
        return json.loads((tmp_path / "report.json").read_text())["hosts"]

    return of


@pytest.fixture
def evaluates_names(programs):
    """Whether Ansible itself takes `{{` in a host's name for a template, as it does before 2.19."""
    [package] = programs.parent.glob("lib/python3.[0-9][0-9]/site-packages/ansible_core-2.*")
    return int(package.name.split(".")[1]) < 19


def encrypted(text, password=b"open sesame"):
    return VaultLib().encrypt(text, VaultSecret(password)).decode()


def inline(text, **options):
    return "!vault |\n" + "".join(f"    {line}\n" for line in encrypted(text, **options).splitlines())


@pytest.mark.parametrize(
    ("content", "why"),
    [
        # The name is wrong on purpose: its refusal shows that it was read.
        (encrypted(f"\ufeff{JOIN}no name").replace("\n", "\r\n"), "must be a DNS name, not 'no name'"),
        (JOIN + inline("no name"), "must be a DNS name, not 'no name'"),
        (JOIN + inline("n1", password=b"another"), "line 4, column 9: no vault secret opens it"),
        (encrypted(JOIN, b"another"), "cannot be read: Decryption failed"),
        ("#" * 2**20 + "\n", "is larger than the limit of 1 MiB"),
        ("", "kube adm.yaml) is empty"),
    ],
    ids=["vault", "inline vault", "inline with another password", "another password", "too large", "empty"],
)
def test_a_kubeadm_file_in_a_path_with_spaces(report, tmp_path, content, why):
    (tmp_path / "my {{ files }}").mkdir()
    (tmp_path / "my {{ files }}/kube adm.yaml").write_text(content)
    (tmp_path / "password").write_text("open sesame")
    given = '{cleanjoin_kubeadm_config: !unsafe "my {{ files }}/kube adm.yaml"}'

    assert why in report("cleanjoin.k8s.join", "-e", given, "--vault-password-file=password")["cp1"]["cause"]


@pytest.mark.parametrize("name", ODD[:3])
def test_the_command_that_we_suggest_names_that_host_and_no_other(report, name, evaluates_names):
    name = name.replace("{{", "{") if evaluates_names else name
    _, *command = shlex.split(playbook_command("recover", cleanjoin_hosts=name))
    found = report(*command, workers=["w1", "w2", name])
    assert [*found] == [name]
    assert found[name]["cause"].startswith(f"{name} cannot be reached")


def test_a_survey_names_hosts_by_commas_spaces_and_lines(report):
    answer = "\r\n".join(["w1, w2  w3", "", *ODD[3:]])
    given = f"{{cleanjoin_hosts: !unsafe {json.dumps(answer)}}}"
    found = report("cleanjoin.k8s.recover", "-e", given, workers=["w1", "w2", "w3", "w4", *ODD[3:]])
    assert [*found] == ["w1", "w2", "w3", *ODD[3:]]


@pytest.mark.parametrize("role", ["bootstrap", "join", "revert"])
def test_a_role_takes_a_surveys_answers_and_parameters_of_the_users_own(ansible, refusing_host, role):
    answers = {"step_timeout": "", "tasks_timeout": "30", "on_failure": " Keep", "hosts": ["cp1"], "report": None}
    given = {f"cleanjoin_{name}": it for name, it in answers.items()}
    play = {"roles": [{"role": f"cleanjoin.k8s.{role}", "rack": 7, **given}]}

    done = ansible({"kube_control_plane": {"hosts": {"cp1": refusing_host}}}, play)

    [error] = (line for line in done.stdout.splitlines() if line.startswith("fatal:"))
    assert "cp1 cannot be reached" in error
    assert "cleanjoin_" not in error
