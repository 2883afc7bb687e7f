import pytest

from tests.scenarios.rig.controller import ansible_programs
from tests.support.programs import CHECKOUT


@pytest.mark.exhaustive
@pytest.mark.parametrize("version", ["2.15.13", "2.18.6"])
def test_it_stops_before_any_host_is_reached_with_words_that_the_runbook_has(ansible, refusing_host, version):
    inventory = {"kube_control_plane": {"hosts": {"cp1": refusing_host}}}
    [row] = (line for line in (CHECKOUT / "docs/runbook.md").read_text().splitlines() if "Upgrade ansible-core" in line)

    done = ansible(inventory, (), "cleanjoin.k8s.join", programs=ansible_programs(version))

    output = done.stdout + done.stderr
    assert done.returncode
    assert any(words in output for words in row.split("`")[1::2]), output
    assert "cannot be reached" not in output
