"""A journal that cannot be trusted, or cannot be written."""

import json

import pytest

from tests.scenarios.rig import bare, observe
from tests.scenarios.rig.controller import FAIL

pytestmark = pytest.mark.exhaustive


def test_nothing_is_removed_on_the_word_of_a_torn_foreign_or_newer_journal(lab, controller):
    [first] = bare.cluster(lab, 1)
    [worker] = bare.blank_hosts(lab, 11)
    controller.inventory("cp1", "w1")
    before = observe.cluster_state(first), observe.host_state(worker)
    verify = controller.write("verify.yml", [FAIL])
    controller.play("join", "-lw1", cleanjoin_verify_tasks=verify, cleanjoin_on_failure="keep").expect(w1="kept")
    path = worker.sh("ls /var/lib/cleanjoin/*/journal.json").stdout.strip()
    text = worker.run("cat", path).stdout
    journal = json.loads(text)

    def kept():
        files = worker.sh("find /etc/kubernetes -type f; pgrep -x kubelet").stdout
        return files, observe.nodes(first)["n11"]["metadata"]["uid"], observe.cluster_state(first)["our keys"][:1]

    def with_attempt(**changes):
        return json.dumps({**journal, "attempt": {**journal["attempt"], **changes}})

    as_kept = kept()
    for damaged, why in (
        (text[: len(text) // 2], "is damaged"),
        (with_attempt(machine_id="0" * 32), "is foreign"),
        (with_attempt(cluster_uid="another"), "is foreign"),
        (json.dumps({**journal, "format": 99}), "has format 99"),
    ):
        worker.write(path, damaged, 0o600)
        for playbook in ("recover", "join"):
            assert why in controller.play(playbook, "-lw1").expect(w1="refused").report["w1"]["cause"]
        assert kept() == as_kept

    worker.write(path, text, 0o600)
    controller.revert("w1").expect(w1="reverted")
    assert (observe.cluster_state(first), observe.host_state(worker)) == before


def test_a_full_disk_on_the_joiner_does_not_stop_the_clusters_half(lab, controller):
    [first] = bare.cluster(lab, 1)
    [joiner] = bare.blank_hosts(lab, 2)
    joiner.sh("mkdir -m 700 /var/lib/cleanjoin; mount -t tmpfs -o size=8m,mode=700 disk /var/lib/cleanjoin")
    controller.inventory("cp1", "cp2")
    before = observe.cluster_state(first), observe.host_state(joiner)
    fill = {"ansible.builtin.shell": "cat /dev/zero > /var/lib/cleanjoin/ballast", "failed_when": False}

    run = controller.play("join", "-lcp2", cleanjoin_verify_tasks=controller.write("verify.yml", [fill]))

    run.expect(cp2="residue")
    assert "No space left on device" in run.report["cp2"]["cause"]
    assert observe.members(first) == before[0]["members"]
    assert sorted(observe.nodes(first)) == ["n1"]
    assert observe.cluster_state(first)["our keys"] == observe.objects(first, "secrets") == []

    joiner.sh("mount -o remount,size=400m /var/lib/cleanjoin")
    controller.play("recover", "-lcp2").expect(cp2="reverted")
    assert observe.host_state(joiner) == before[1]
    observe.require_cluster_state(first, before[0])
