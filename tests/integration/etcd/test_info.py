from typing import Any

from tests.support.etcd import Etcd
from tests.support.etcd_user import User


def having(info: dict[str, Any], flag: str) -> list[str]:
    return [member["name"] for member in info["members"] if member[flag]]


def test_health_and_quorum_are_reported_as_voters_go_down(etcd: Etcd, user: User) -> None:
    cp1, cp2, cp3 = etcd.bootstrap(3)
    etcd.make_leader(cp2)

    info = user.keeps("etcd_member_info", check=True)
    assert info["cluster_id"] == f"{etcd.status(cp1)['header']['cluster_id']:x}"
    assert (info["has_quorum"], info["leader"], info["alarms"]) == (True, etcd.id_of(cp2), [])
    assert having(info, "healthy") == ["cp1", "cp2", "cp3"]
    assert having(info, "is_leader") == ["cp2"]
    assert info["members"][0] == {
        "id": etcd.id_of(cp1),
        "name": "cp1",
        "peer_urls": [cp1.peer_url],
        "client_urls": [cp1.client_url],
        "is_learner": False,
        "is_leader": False,
        "reachable": True,
        "healthy": True,
        "problem": None,
        "version": etcd.status(cp1)["version"],
    }

    cp3.kill()
    info = user.keeps("etcd_member_info", endpoints=[cp3.client_url, cp1.client_url])
    assert info["has_quorum"]
    assert having(info, "healthy") == ["cp1", "cp2"]
    assert "Connection refused" in info["members"][2]["problem"]

    cp2.freeze()
    info = user.keeps("etcd_member_info")
    assert (info["has_quorum"], info["leader"], len(info["members"])) == (False, None, 3)
    assert having(info, "reachable") == ["cp1"]
    assert having(info, "healthy") == having(info, "is_leader") == []

    cp1.kill()
    assert "no etcd voter answers" in user.fails("etcd_member_info", wait_timeout=0)


def test_a_learner_is_healthy_once_it_runs(etcd: Etcd, user: User) -> None:
    etcd.bootstrap(1)
    cp2 = etcd.new_server()
    initial_cluster = etcd.add_learner(cp2)

    info = user.keeps("etcd_member_info")
    assert (having(info, "is_learner"), having(info, "healthy")) == ([""], ["cp1"])

    etcd.start(cp2, initial_cluster)
    etcd.await_serving(cp2)
    info = user.keeps("etcd_member_info")
    assert (having(info, "is_learner"), having(info, "healthy")) == (["cp2"], ["cp1", "cp2"])
