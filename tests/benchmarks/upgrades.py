"""`upgrade` beside the commands of Kubernetes' own guide, which run on the hosts with no SSH."""

from tests.benchmarks.timing import alternating, seconds
from tests.lab import Lab, images
from tests.scenarios.rig import bare, observe, releases
from tests.support.programs import CACHE
from tests.support.programs import KUBERNETES_VERSION as NEW

_MOOT_CHECKS = "SystemVerification,CreateJob,ImagePull,CoreDNSUnsupportedPlugins,CoreDNSMigration"  # on the lab
_OPTIONS = f"--patches=/etc/kubeadm-patches --ignore-preflight-errors={_MOOT_CHECKS}"
_APPLY, _NODE = f"kubeadm upgrade apply v{NEW} --yes {_OPTIONS}", f"kubeadm upgrade node {_OPTIONS}"


class Cluster:
    """Of the earlier release, in a lab of its own, since the other has the newest."""

    def __init__(self, lab, controller, size, workers):
        self._lab, self._controller, self._size, self._workers = lab, controller, size, workers

    def boot(self):
        lab, controller = self._lab, self._controller
        self.control_planes = bare.cluster(lab, self._size)
        self.first, workers = self.control_planes[0], bare.blank_hosts(lab, *range(11, 11 + self._workers))
        self.hosts = [*self.control_planes, *workers]
        for worker in workers:
            bare.join(self.first, worker, control_plane=False)
        for host in self.hosts:
            host.install_network_plugin()
        for version in (releases.EARLIER, NEW):
            releases.offer(lab, version, self.control_planes, workers)
        observe.kubectl(self.first, "wait", "nodes", "--all", "--for=condition=Ready", "--timeout=120s")
        self.names = [f"cp{it.number}" if it in self.control_planes else f"w{it.number - 10}" for it in self.hosts]
        controller.inventory(*self.names)

    def ours(self):
        variables = {
            "cleanjoin_kubeadm_config": [*releases.documents(self._lab).values()],
            "cleanjoin_install_tasks": self._controller.write("install.yml", releases.INSTALL_TASKS),
        }
        return self._controller.play("upgrade", cleanjoin_kubernetes_version=NEW, **variables)

    def by_hand(self):
        for host in self.hosts:
            host.sh(f"install /opt/releases/{NEW}/kubeadm /usr/bin; {_APPLY if host is self.first else _NODE}")
            observe.kubectl(self.first, "drain", host.name, "--ignore-daemonsets")
            host.sh(f"install /opt/releases/{NEW}/kube{{let,ctl}} /usr/bin; systemctl daemon-reload")
            host.run("systemctl", "restart", "kubelet")
            version = f"--for=jsonpath={{.status.nodeInfo.kubeletVersion}}=v{NEW}"
            for condition in (version, "--for=condition=Ready"):
                observe.kubectl(self.first, "wait", f"node/{host.name}", condition, "--timeout=120s")
            observe.kubectl(self.first, "uncordon", host.name)


def _in_a_lab_of_the_earlier_release(controller, work):
    usual = controller.lab
    usual.down()
    with Lab(CACHE / "lab-earlier", releases.EARLIER) as lab:
        controller.lab = lab
        try:
            return work(lab)
        finally:
            controller.lab = usual


def good_upgrade(_, controller, rounds):
    def work(lab):
        cluster = Cluster(lab, controller, size=3, workers=2)

        def sample(upgrade):
            cluster.boot()
            taken = seconds(upgrade)
            assert [*map(releases.versions_on, cluster.hosts)] == [{NEW}] * 5
            return taken

        return alternating(rounds, lambda: sample(cluster.by_hand), lambda: sample(cluster.ours))

    return {"A good upgrade of five hosts, in s": _in_a_lab_of_the_earlier_release(controller, work)}


def failed_upgrade(_, controller, rounds):
    def work(lab):
        cluster = Cluster(lab, controller, size=1, workers=0)

        def ours():
            assert releases.LAST_WORDS in cluster.ours().expect(cp1="reverted").report["cp1"]["cause"]

        def by_hand():
            done = cluster.first.sh(f"install /opt/releases/{NEW}/kubeadm /usr/bin; {_APPLY}", check=False)
            assert "has tried to recover everything" in done.stderr, done.stderr

        def sample(upgrade):
            cluster.boot()
            releases.let_crash(lab, cluster.first, images.tags()["kube-apiserver"])
            return seconds(upgrade) + seconds(observe.until, "the API", lambda: observe.is_ready(cluster.first))

        return alternating(rounds, lambda: sample(by_hand), lambda: sample(ours))

    return {"An upgrade whose API server crash-loops, in s": _in_a_lab_of_the_earlier_release(controller, work)}
