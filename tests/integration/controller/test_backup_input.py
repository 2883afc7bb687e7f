"""What `backup` refuses before it calls a host, through the real ansible-playbook."""

import json

import pytest

from tests.integration.controller.test_input import inline

SECRET = "hunter2hunter2"


@pytest.fixture
def output(ansible, refusing_host, tmp_path):
    def of(variables, playbook="backup"):
        (tmp_path / "vars.yml").write_text(variables)
        inventory = {"kube_control_plane": {"hosts": {"cp1": refusing_host, "cp2": refusing_host}}}
        done = ansible(
            inventory, (), f"cleanjoin.k8s.{playbook}", "-e@vars.yml", "-ecleanjoin_report=report.json", "-v"
        )
        assert done.returncode
        assert SECRET not in done.stdout + done.stderr
        return done.stdout

    return of


@pytest.mark.parametrize(
    ("variables", "why"),
    [
        ("cleanjoin_backup_dest: .", "needs cleanjoin_backup_passphrase"),
        (f"cleanjoin_backup_dest: missing\ncleanjoin_backup_passphrase: {SECRET}", "missing does not exist"),
        (f"cleanjoin_backup_dest: .\ncleanjoin_backup_passphrase: [{SECRET}]", "must be text"),
        (f'cleanjoin_backup_dest: .\ncleanjoin_backup_passphrase: "{SECRET}\\nmore"', "must be one line"),
        (f"cleanjoin_backup_dst: .\ncleanjoin_backup_passphrase: {SECRET}", "Did you mean cleanjoin_backup_dest?"),
    ],
    ids=["no passphrase", "no folder", "no text", "two lines", "a typing error"],
)
def test_bad_input_is_named_before_any_host_is_called(output, variables, why):
    text = output(variables)
    assert why in text
    assert "cannot be reached" not in text


def test_each_control_plane_is_tried_and_gives_its_own_cause(output, tmp_path):
    output(f"cleanjoin_backup_dest: .\ncleanjoin_backup_passphrase: {SECRET}")

    report = json.loads((tmp_path / "report.json").read_text())
    assert "backup" not in report
    found = {name: (it["outcome"], it["cause"].partition(":")[0]) for name, it in report["hosts"].items()}
    assert found == {name: ("refused", f"{name} cannot be reached") for name in ("cp1", "cp2")}


def test_the_other_playbooks_need_no_vault_for_the_passphrase(output):
    text = output(f"cleanjoin_backup_dest: missing\ncleanjoin_backup_passphrase: {inline(SECRET)}", "recover")
    assert "cp1 cannot be reached" in text
    assert "cleanjoin_backup" not in text
