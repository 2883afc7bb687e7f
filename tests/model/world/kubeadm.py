"""What kubeadm does to the model: in the collection's phases, in the user's join tasks, and by an operator's hand."""

from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Failure
from ansible_collections.cleanjoin.k8s.plugins.module_utils._host import layout
from ansible_collections.cleanjoin.k8s.plugins.module_utils._rules.attempt import LABEL, TAINT


class Phases:
    def __init__(self, machine, folder, run):
        self._machine, self._attempt, self._run = machine, folder.name, run
        self._flags = f"--node-labels={LABEL}={self._attempt} --register-with-taints={TAINT}"
        self.discovery_path = folder / "discovery.conf"

    def prepare_init(self, documents):
        pass

    def prepare_join(self, join, discovery, cluster_configuration):
        self._machine.token_id = discovery["users"][0]["user"]["token"].partition(".")[0]

    def patched_etcd_data(self, documents):
        return ""

    def init(self):
        self._run([])
        self._machine.world.found(self._machine, self._attempt, self._flags)
        self.finish_control_plane()

    def write_certificates(self):
        self._run([])
        self._machine.cluster = self._machine.world.cluster
        self._machine.write_kubelet_files(self._attempt, self._flags)

    def join_worker(self):
        self.write_certificates()
        self._run([])  # It waits for the kubelet's certificate.

    def start_etcd(self, initial_cluster):
        self._run([])
        self._machine.write_manifests("etcd")

    def start_control_plane(self):
        self._run([])
        self._machine.write_manifests(*layout.API_COMPONENTS)

    def finish_control_plane(self):
        self._run([])
        mark_control_plane(self._machine)


def join_in_tasks(machine):
    """With a token that was there before."""
    clock = machine.world.clock
    for _ in join(machine, clock.current.attempt):
        clock.sleep(1)
    return {"changed": True}


def join(machine, maker):
    """Yields between its phases."""
    machine.cluster, machine.has_certificate = machine.world.cluster, True
    machine.write_kubelet_files(maker, "")
    yield
    yield from finish(machine, maker)


def finish(machine, maker):
    """The phases after kubelet-start. It adopts a learner that has its address."""
    cluster = machine.cluster
    if not machine.is_control_plane:
        return
    if not cluster.member_at(machine):
        if not cluster.takes_a_learner:
            raise Failure("etcd takes no learner.")
        cluster.add(machine, maker, is_learner=True)
    machine.write_manifests("etcd")
    yield
    member = cluster.member_at(machine)
    if not (member and member.works and cluster.has_quorum):
        raise Failure("The learner cannot be promoted.")
    member.is_learner = False
    machine.write_manifests(*layout.API_COMPONENTS)
    yield
    mark_control_plane(machine)


def mark_control_plane(machine):
    if machine.node:
        machine.node["metadata"]["labels"]["node-role.kubernetes.io/control-plane"] = ""
