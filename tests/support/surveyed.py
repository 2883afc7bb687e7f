"""Hosts as a survey would find them."""

from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._surveyed import Host

SETTINGS = {"endpoint": "lb:6443", "external_etcd": False}


def member(number, **changes):
    return {
        "id": f"a{number}",
        "name": f"n{number}",
        "peer_urls": [f"https://10.0.0.{number}:2380"],
        "client_urls": [f"https://10.0.0.{number}:2379"],
        "is_learner": False,
    } | changes


def etcd_flags(number, **changes):
    urls = {key: member(number)[key] for key in ("name", "peer_urls", "client_urls")}
    more = {"member_id": f"a{number}", "listen_urls": urls["peer_urls"], "resolved": {}, "etcdctl": ["--cacert=ca"]}
    return urls | more | changes


def expired(name):
    """As the facts of its host."""
    words = {"problem": f"{name} expired on Monday.", "remedy": f"renew {name}", "is_valid": False}
    return {"certificates": [{"name": name, "file": name, "expires": "2020-01-06T00:00:00", **words}]}


def node(number):
    return {"name": f"n{number}", "machine_id": f"m{number}", "addresses": []}


def cluster(**changes):
    configuration = {"controlPlaneEndpoint": "lb:6443"}
    found = {"uid": "one", "server": "https://lb:6443", "members": [member(1)], "nodes": [node(1)]}
    found |= {"distribution": "kubeadm", "datastore": "etcd", "snap_members": []}
    return {**found, "configuration": configuration, **changes}


def blank(name, *, selected=True, settings=SETTINGS, **facts):
    number = int(name[-1])
    usual = {
        "hostname": f"N{number}",
        "machine_id": f"m{number}",
        "addresses": [f"10.0.0.{number}"],
        "distribution": "kubeadm",
        "traces": [],
        "authorities": [],
        "registered_name": "",
        "runs_api_server": False,
        "unfinished": None,
        "problems": [],
        "endpoint_answers": False,
    }
    return Host(name, name.startswith("cp"), selected, usual | facts, settings)


def joined(name, **facts):
    return blank(
        name, **{"traces": ["kubelet.conf"], "authorities": ["ca"], "runs_api_server": name.startswith("cp")} | facts
    )


def lost(name, selected=True):
    return Host(name, True, selected, {}, problem=f"{name} cannot be reached")
