"""Someone who carries on between two runs. What cannot be done at the moment, or would break the cluster, is left."""

import contextlib
import shutil

from ansible_collections.cleanjoin.k8s.plugins.module_utils._attempt import journal
from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Failure
from ansible_collections.cleanjoin.k8s.plugins.module_utils._kube.resources import NODES
from ansible_collections.cleanjoin.k8s.plugins.module_utils._rules.attempt import TAINT_KEY, new_id

from . import boundary, kubeadm
from .judge import BY_HAND, DATA, LIFTED, UNCORDONED
from .kube import PODS

BY_OPERATOR = "an operator"


class Operator:
    def __init__(self, world):
        self._world = world

    # On a host

    def reset(self, machine):
        world, cluster = self._world, self._world.cluster
        member = cluster and cluster.member_at(machine)
        if not machine.is_up or (member and not self._can_spare(member)):
            return
        if member and cluster.members == [member]:
            world.cluster = None
        elif member and member.has_started:  # One that has not is left behind.
            cluster.members.remove(member)
        machine.systemctl("stop")
        machine.wipe()
        world.judge.saw_reset(machine)

    def join_by_hand(self, machine):
        """Its kubelet takes over a Node that has its name."""
        member = self._world.cluster and self._world.cluster.member_at(machine)
        if self._has_api() and machine.is_up and not machine.maker and not (member and member.has_started):
            # Until their time is up, nothing can tell this from the join tasks of a cancelled run.
            self._world.wait(600 if self._world.judge.was_cut_off_in_join_tasks(machine) else 0)
            self._by_hand(machine, kubeadm.join(machine, BY_OPERATOR))

    def finish_the_join(self, machine):
        is_half_joined = (
            machine.is_control_plane and machine.kubelet_runs and "kube-apiserver" not in machine.containers
        )
        has_lost_its_member = machine.data and machine.data not in machine.cluster.members
        if self._has_api() and is_half_joined and machine.has_certificate and not has_lost_its_member:
            self._by_hand(machine, kubeadm.finish(machine, BY_OPERATOR))

    def reboot(self, machine):
        machine.power_off()
        machine.boot()
        self._world.wait(1)
        if machine.maker == BY_OPERATOR:
            self._world.judge.require_kubelet(machine)

    def delete_the_journal(self, machine):
        shutil.rmtree(machine.store, ignore_errors=True)
        self._world.judge.saw_store_go(machine)

    def keep_a_copy(self, machine):
        """As restore_quorum does."""
        boundary.enter(machine)
        places = journal.Places(new_id())
        places.make(places.etcd_data)
        self._world.judge.saw_only_copy(machine, places.etcd_data)

    def close_ssh(self, machine):
        machine.answers_ssh = False

    def open_ssh(self, machine):
        machine.answers_ssh = True

    def drop_from_the_inventory(self, machine):
        if self._world.founders:  # An inventory without any of its cluster's control planes is another cluster's.
            self._world.inventory = [it for it in self._world.inventory if it is not machine]

    # In the cluster

    def delete_the_node(self, machine):
        if self._has_api() and machine.node:
            api = self._world.cluster.api
            for path in (f"{NODES}/{machine.name}", *api.pods_on(machine)):
                del api.by_path[path]
            self._world.judge.saw_node_go(machine)

    def lift_the_taint(self, machine):
        spec = machine.node["spec"] if self._has_api() and machine.node else {}
        if any(taint["key"] == TAINT_KEY for taint in spec.get("taints", ())):
            spec["taints"] = []
            self._world.judge.saw_use(machine, LIFTED)

    def uncordon(self, machine):
        if self._has_api() and machine.node and machine.node["spec"].pop("unschedulable", False):
            self._world.judge.saw_use(machine, UNCORDONED)

    def run_a_pod(self, machine, *, under_a_budget=False):
        """One that tolerates any taint."""
        if self._has_api() and machine.node and machine.kubelet_runs:
            name = f"web-{self._world.number()}"
            pod = {"metadata": {"name": name, "namespace": "default"}, "is_under_a_budget": under_a_budget}
            self._world.cluster.api.put(
                PODS, {**pod, "spec": {"nodeName": machine.name, "containers": []}}, BY_OPERATOR
            )
            self._world.judge.saw_use(machine, f"{PODS}/{name}")

    def run_a_pod_under_a_budget(self, machine):
        self.run_a_pod(machine, under_a_budget=True)

    def delete_the_pods(self, machine):
        api = self._world.cluster.api
        for path in api.pods_on(machine):
            del api.by_path[path]
            self._world.judge.saw_use_end(machine, path)

    def store_data(self, machine):
        if machine.serves_api:
            metadata = {"name": f"shop-{self._world.number()}", "managedFields": [{"manager": "kubectl-create"}]}
            self._world.cluster.api.put("/api/v1/namespaces", {"metadata": metadata}, BY_OPERATOR)
            if self._world.cluster.members == [machine.data]:
                self._world.judge.saw_use(machine, DATA)

    def _by_hand(self, machine, phases):
        self._world.wait(1)
        self._world.judge.saw_hands_on(machine)
        with contextlib.suppress(Failure):
            for _ in phases:
                self._world.wait(1)
        if machine.is_in_the_cluster:
            self._world.judge.saw_use(machine, BY_HAND)

    def _has_api(self):
        return any(machine.serves_api for machine in self._world.machines.values())

    def _can_spare(self, member):
        cluster = self._world.cluster
        others = [voter for voter in cluster.voters if voter is not member]
        if not others:
            return cluster.members == [member] and cluster.api.node_names in ([], [member.machine.name])
        return cluster.has_quorum and all(voter.works for voter in others) and others[0].machine.serves_api
