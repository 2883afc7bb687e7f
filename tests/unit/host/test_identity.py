"""What tells a machine from its clones, which all have its machine ID."""

from dataclasses import replace

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._rules.machine import Machine

NAT = "10.0.2.15"
VM = Machine("cloned", "n2", ["10.0.0.2", NAT], "uuid", ["shared", "card 2"], "boot")
ELSEWHERE = {"addresses": ["10.0.0.3", NAT]}
OTHER_CARD = {"mac_addresses": ["shared", "card 3"]}
OF_FORMAT_3 = Machine("cloned", "n2", ["10.0.0.2", "fd00::2"])
OF_FORMAT_1 = Machine("cloned", "n2")


@pytest.mark.parametrize(
    ("then", "changes"),
    [
        (VM, {"boot_id": "next"}),
        (VM, {"hostname": "renamed", **ELSEWHERE}),
        (VM, {"mac_addresses": [*VM.mac_addresses, "attached"], **ELSEWHERE}),
        (VM, {"addresses": [*VM.addresses, "10.244.0.1"], **OTHER_CARD}),
        (OF_FORMAT_3, {"hostname": "N2"}),
        (OF_FORMAT_3, {"hostname": "renamed", "addresses": ["10.0.0.2", "fd00::2", "10.244.0.1"]}),
        (OF_FORMAT_1, ELSEWHERE),
    ],
)
def test_a_machine_stays_itself(then, changes):
    assert then.is_same_as(replace(VM, **changes))


@pytest.mark.parametrize(
    ("then", "changes"),
    [
        (VM, {"machine_id": "reimaged"}),
        (VM, {"system_uuid": "another"}),
        (VM, {**OTHER_CARD, **ELSEWHERE}),
        (VM, {**OTHER_CARD, "hostname": "n3"}),
        (OF_FORMAT_3, ELSEWHERE),
        (replace(OF_FORMAT_3, addresses=VM.addresses), {"hostname": "n3", **ELSEWHERE}),
        (OF_FORMAT_1, {"hostname": "n3"}),
    ],
)
def test_a_clone_is_another(then, changes):
    clone = replace(VM, **changes)
    assert not then.is_same_as(clone)
    assert not clone.is_same_as(then)


@pytest.mark.parametrize(
    ("changes", "is_its"),
    [
        ({"boot_id": "earlier"}, True),
        ({"name": "by-another-name"}, True),
        ({"addresses": ["n2"]}, True),
        ({"system_uuid": "another"}, False),
        ({"addresses": ["10.0.0.3", "n2"]}, False),
        ({"name": "n3", "addresses": ["10.0.0.3"]}, False),
        ({"name": "n3", "addresses": [NAT], "boot_id": "another"}, False),
    ],
)
def test_a_clones_node_is_not_its_own_though_it_has_its_name_or_an_address(changes, is_its):
    node = {"name": "n2", "machine_id": "cloned", "system_uuid": "uuid", "boot_id": "boot", "addresses": ["10.0.0.2"]}
    assert VM.has_registered(node | changes, ["n2"]) == is_its


def test_an_attempt_that_has_stored_no_boot_knows_its_node_by_its_address():
    node = {"name": "by-another-name", "machine_id": "cloned", "boot_id": "boot", "addresses": ["10.0.0.2"]}
    assert Machine("cloned", "n2", ["10.0.0.2"]).has_registered(node, ["n2"])
