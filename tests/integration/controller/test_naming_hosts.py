"""What is destructive acts only on hosts that were named. It does not even try to reach the others."""

import pytest


@pytest.fixture
def refusal(ansible, refusing_host):
    def of(playbook, **variables):
        inventory = {"kube_control_plane": {"hosts": {"cp1": refusing_host, "cp2": refusing_host}}}
        done = ansible({**inventory, "all": {"vars": variables}}, playbook=f"cleanjoin.k8s.{playbook}")
        assert done.returncode == 2
        assert done.stdout.count("\nTASK [") == 1
        return done.stdout

    return of


@pytest.mark.parametrize("playbook", ["cleanup", "remove", "replace"])
@pytest.mark.parametrize(
    ("variables", "why"),
    [
        ({}, "that names none"),
        ({"cleanjoin_hosts": "!cp1"}, "that names none"),
        ({"cleanjoin_hosts": "cp2:typo"}, "has typo, which matches no host"),
        ({"cleanjoin_hosts": " , "}, "names no host"),
        ({"cleanjoin_hosts": "cp1,cp22"}, "has cp22, which matches no host"),
    ],
)
def test_a_missing_empty_or_mistyped_pattern_acts_on_nothing(refusal, playbook, variables, why):
    assert why in refusal(playbook, **variables)


@pytest.mark.parametrize("confirmation", ["", "yes", "cp*"])
def test_restore_quorum_needs_the_survivors_name(refusal, confirmation):
    assert "must be one of cp1, cp2" in refusal("restore_quorum", cleanjoin_confirm_survivor=confirmation)
