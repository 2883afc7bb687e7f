"""What can be learnt of a member that does not answer its clients."""

import json
import re

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._distributions.kubeadm import stopping
from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Failure
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd import data, peers
from ansible_collections.cleanjoin.k8s.plugins.module_utils._host.runtime import Stopped
from ansible_collections.cleanjoin.k8s.plugins.module_utils._quorum.process import EtcdProcess
from ansible_collections.cleanjoin.k8s.plugins.module_utils._waiting import Deadline

from tests.support.etcd import VERSIONS
from tests.support.waiting import until

pytestmark = pytest.mark.parametrize("pairing", [(version, "gateway") for version in VERSIONS], ids="-".join)


def test_its_log_and_its_peer_port_say_who_it_is_and_who_else_there_was(etcd, pairing):
    survivor, other = etcd.bootstrap(2)
    ids = [etcd.id_of(survivor), etcd.id_of(other)]
    cluster_id = f"{etcd.status(survivor)['header']['cluster_id']:x}"
    survivor.kill()
    other.kill()

    assert data.owner_of(str(survivor.data)) == data.Owner(ids[0], cluster_id)
    assert data.owner_of(str(survivor.data.parent)) is None
    assert [data.cluster_version(str(it)) for it in (survivor.data, survivor.data.parent)] == [f"{pairing[0]}.0", ""]

    etcd.restart(survivor)
    until("an election", lambda: "is starting a new election" in survivor.log.read_text())
    members = sorted(peers.known_members(survivor.flag), key=lambda member: member.name)

    assert [member.id for member in members] == ids
    assert peers.where_listening(members) == [survivor.peer_url, ""]


def test_one_that_the_runtime_does_not_list_is_not_taken_for_stopped(etcd):
    [server] = etcd.bootstrap(1)

    with pytest.raises(Failure, match=f"still has the data in {server.data} open"):
        stopping.stop(Stopped(""), [], str(server.data), Deadline(1))
    server.stop()
    stopping.stop(Stopped(""), [], str(server.data), Deadline(1))


@pytest.mark.exhaustive
@pytest.mark.parametrize("flags", [(), ("--snapshot-count=5",)], ids=["log", "snapshot"])
def test_forced_to_be_alone_once_it_keeps_its_keys_and_ids_and_can_grow_again(etcd, user, flags):
    """What restore_quorum counts on."""
    survivor, voter = etcd.bootstrap(2, *flags)
    learner = etcd.start_learner(etcd.new_server())
    etcd.make_leader(survivor)
    for number in range(12):
        etcd.ctl("put", f"kept/{number}", "value")
    owner = data.owner_of(str(survivor.data))
    voter.kill()
    learner.kill()
    survivor.stop()  # Killed, it would not have saved that its last write is committed, and the flag would drop that.

    survivor.flags.append("--force-new-cluster")
    etcd.restart(survivor)
    user.succeeds("etcd_member", peer_urls=[learner.peer_url], state="absent")  # An older etcd has kept it.
    survivor.stop()
    survivor.flags.pop()
    etcd.restart(survivor)

    info = user.keeps("etcd_member_info")
    assert data.Owner(info["leader"], info["cluster_id"]) == data.owner_of(str(survivor.data)) == owner
    assert etcd.roles() == {"cp1": "voter"}
    newcomer = etcd.start_learner(etcd.new_server())
    user.changes("learner_promote", name=newcomer.name)
    survivor.kill()
    etcd.restart(survivor)
    etcd.await_serving(survivor)
    assert etcd.roles() == {"cp1": "voter", "cp4": "voter"}
    assert len(etcd.ctl("get", "--prefix", "--keys-only", "kept/", via=newcomer).split()) == 12


@pytest.mark.parametrize("by_flag", [True, pytest.param(False, marks=pytest.mark.exhaustive)], ids=["flag", "variable"])
def test_who_joins_a_survivor_that_had_crashed_gets_the_same_data(etcd, pairing, tmp_path, by_flag):
    survivor, voter = etcd.bootstrap(2)
    if by_flag:
        survivor.flags.append("--snapshot-count=10000")
    else:
        survivor.environment["ETCD_SNAPSHOT_COUNT"] = "10000"
    etcd.ctl("put", "last", "write")
    etcd.ctl("defrag")  # The database now has that write on disk, but the log lacks that it is committed.
    applied = etcd.status(survivor)["raftAppliedIndex"]
    survivor.kill()
    voter.kill()
    etcd.restart(survivor)
    until("an election", lambda: "is starting a new election" in survivor.log.read_text())
    assert int(re.search(r'"commit-index":(\d+)', survivor.log.read_text())[1]) < applied
    process = EtcdProcess(str(survivor.data), {})
    survivor.stop()

    with process.forced_to_be_alone(tmp_path / "alone.log", 60) as alone:
        assert ("--snapshot-count=1" in alone.args) == (pairing[0] in ("3.4", "3.5"))
        until("quorum", lambda: etcd.try_ctl("get", "last").returncode == 0)
    etcd.restart(survivor)
    newcomer = etcd.start_learner(etcd.new_server())
    until("the promotion", lambda: etcd.try_ctl("member", "promote", etcd.id_of(newcomer)).returncode == 0)
    etcd.ctl("put", "later", "write")

    own, copy = (json.loads(etcd.ctl("get", "--prefix", "la", "-wjson", via=it))["kvs"] for it in (survivor, newcomer))
    assert len(own) == 2
    assert copy == own
