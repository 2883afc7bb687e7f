"""Hosts and their cluster as a close survey would find them."""

from dataclasses import replace

from ansible_collections.cleanjoin.k8s.plugins.module_utils._host.layout import COMPONENTS
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._repairs._lineup import line_up
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._surveyed import Host

from tests.support import surveyed


class Scene:
    """A healthy cluster, in which cpN or wN is the machine nN at 10.0.0.N. The methods hurt it."""

    def __init__(self, *names):
        self.nodes, self.members, self.hosts = {}, {}, {}
        self.records, self.alarms, self.snap_members = [], [], []
        self.server, self.endpoint = "https://lb:6443", ["10.0.0.100"]
        self.configuration = {"controlPlaneEndpoint": "lb:6443", "kubernetesVersion": "v1.34.3"}
        for name in names:
            number = int(name[-1])
            self.nodes[number] = surveyed.node(number) | {
                "uid": f"u{number}",
                "addresses": [f"10.0.0.{number}", f"n{number}"],
                "is_control_plane": name.startswith("cp"),
                "is_live": True,
                "ready": "True",
                "reason": "",
                "version": "v1.34.3",
            }
            self.reimage(name)
            self.hosts[name].facts.update(
                traces=["kubelet.conf"], has_files=True, authorities=["ca"], kubelet_runs=True
            )
            self.hosts[name].facts["machine_id"] = f"m{number}"
            if name.startswith("cp"):
                self.add_member(number)
                data = {"member_id": f"a{number}", "cluster_id": "e1"}
                self.hosts[name].facts.update(runs_api_server=True, runs_etcd=True, etcd_data=data)
                components = {it: {"version": "v1.34.3", "problem": ""} for it in COMPONENTS}
                leaders = {"kube-controller-manager": 1, "kube-scheduler": 1}
                self.hosts[name].facts.update(components=components, leaders=leaders)
                self.hosts[name].facts["etcd_flags"] = surveyed.etcd_flags(number)
            self.nodes[number]["is_live"] = True

    def add_member(self, number, **changes):
        health = {"is_leader": False, "reachable": True, "healthy": True, "problem": None}
        self.members[number] = surveyed.member(number) | health | changes

    def add_unstarted_learner(self, number):
        self.add_member(number, name="", is_learner=True, reachable=False, healthy=False)

    def add_snap_members(self, *numbers, is_pending=False):
        self.snap_members += [{"name": f"n{it}", "address": f"10.0.0.{it}", "is_pending": is_pending} for it in numbers]

    def add_attempt(self, host, **changes):
        attempt = {"id": "X", "host": host, "node_name": f"n{host[-1]}", "departure": ""}
        self.records.append({"attempt": attempt, "committed": False, "has_lease": False, "peer_url": ""} | changes)

    def stop_etcd(self, number):
        self.members[number].update(reachable=False, healthy=False)

    def cut_ssh(self, name):
        self.hosts[name] = replace(surveyed.lost(name), is_lost=True, reached_at=[f"10.0.0.{name[-1]}"])

    def power_off(self, name):
        number = int(name[-1])
        self.cut_ssh(name)
        self.nodes.get(number, {}).update(is_live=False)
        self.members.get(number, {}).update(reachable=False, healthy=False)

    def reimage(self, name, **facts):
        self.power_off(name)
        closely = dict.fromkeys(("has_files", "runs_etcd", "kubelet_runs", "running_installer", "etcd_data"))
        self.hosts[name] = surveyed.blank(name, settings={}, **{**closely, "machine_id": f"new-{name}", **facts})

    def lineup(self, *selected):
        voters = [member for member in self.members.values() if not member["is_learner"]]
        has_quorum = sum(voter["healthy"] for voter in voters) > len(voters) / 2
        members = [member | {"healthy": member["healthy"] and has_quorum} for member in self.members.values()]
        etcd = {"cluster_id": "e1", "has_quorum": has_quorum, "alarms": self.alarms, "members": members}
        more = {"server": self.server, "endpoint_addresses": self.endpoint, "snap_members": self.snap_members}
        more |= {"configuration": self.configuration, "own_server": "https://10.0.0.1:6443", "authorities": ["ca"]}
        cluster = surveyed.cluster(members=members, nodes=[*self.nodes.values()], **more)
        records = {"attempts": self.records, "unreadable": {}, "fresh": has_quorum}

        def as_surveyed(host):
            seen = {"etcd": etcd, "records": records, "cluster_problem": "It is down."} if host.has_cluster else {}
            own = self.members.get(int(host.name[-1]), {})
            if seen and has_quorum and own.get("healthy"):
                seen["cluster"] = cluster
            is_selected = not selected or host.name in selected
            roles = {"is_control_plane": host.name.startswith("cp"), "selected": is_selected}
            return Host(**{**vars(host), **roles, "facts": {**seen, **host.facts}})

        return line_up([as_surveyed(host) for host in self.hosts.values()])
