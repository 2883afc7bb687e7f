"""What can be learnt of a member that does not answer its clients."""

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd import data, peers

from tests.support.waiting import until


@pytest.mark.parametrize("pairing", [("3.4", "gateway"), ("3.5", "gateway")])
def test_its_log_and_its_peer_port_say_who_it_is_and_who_else_there_was(etcd):
    survivor, other = etcd.bootstrap(2)
    ids = [etcd.id_of(survivor), etcd.id_of(other)]
    cluster_id = f"{etcd.status(survivor)['header']['cluster_id']:x}"
    survivor.kill()
    other.kill()

    assert data.owner_of(str(survivor.data)) == data.Owner(ids[0], cluster_id)
    assert data.owner_of(str(survivor.data.parent)) is None

    etcd.restart(survivor)
    flags = dict(word.removeprefix("--").partition("=")[::2] for word in survivor.process.args)
    until("its members", lambda: survivor.log.read_text().count('"msg":"added member"') >= 2)
    members = sorted(peers.known_members(flags.get), key=lambda member: member.name)

    assert [member.id for member in members] == ids
    assert peers.where_listening(members) == [survivor.peer_url, ""]
