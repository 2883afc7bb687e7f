"""Build a cluster on the lab, make a join fail, show from outside that it was reverted, and join again."""

import tempfile
from pathlib import Path

from tests.lab import KUBEADM_CONFIG, Lab
from tests.scenarios.rig import observe
from tests.scenarios.rig.controller import Controller, install_from_tarball


def say(text):
    print(f"\n\033[1m=== {text}\033[0m", flush=True)


def show_cluster(host):
    print(observe.etcdctl(host, "member", "list", "--write-out=table").stdout)
    print(observe.kubectl(host, "get", "nodes").stdout, flush=True)


def demonstrate(lab, controller):
    say("Booting three blank hosts")
    first, joiner, _worker = lab.up(1, 2, 11)
    controller.variables["cleanjoin_kubeadm_config"] = str(KUBEADM_CONFIG)

    say("ansible-playbook cleanjoin.k8s.cluster: one control plane and a worker")
    controller.inventory("cp1", "w1")
    controller.play("cluster").expect(cp1="committed", w1="committed")
    # Kubelets make these in their own time, and the comparison below must not take them for leftovers.
    late = {"Lease kube-node-lease/n1", "Lease kube-node-lease/n11", "CSINode /n1", "CSINode /n11"}
    late |= {
        f"Pod kube-system/{name}-n1" for name in ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")
    }
    observe.until("the new cluster to settle", lambda: late <= observe.cluster_state(first).keys())
    show_cluster(first)

    say("ansible-playbook cleanjoin.k8s.join: cp2's etcd becomes a voter, and then its API server will not start")
    controller.inventory("cp1", "cp2", "w1")
    joiner.break_image("kube-apiserver")
    cluster, host = observe.cluster_state(first), observe.host_state(joiner)
    controller.play("join", "--limit=cp2").expect(cp2="reverted")

    say("The join failed. This is what etcdctl, kubectl and the host say now")
    show_cluster(first)
    now = observe.cluster_state(first)
    assert now == cluster, now.keys() ^ cluster.keys()
    print("Members, Nodes, Leases, Secrets, Pods and CSRs are as before.")
    assert observe.host_state(joiner) == host
    print("cp2's files, containers, ports, mounts and kubelet service are as before.")

    say("ansible-playbook cleanjoin.k8s.join: again, with the image mended")
    joiner.mend_image("kube-apiserver")
    controller.play("join", "--limit=cp2").expect(cp2="committed")
    show_cluster(first)


def main():
    with Lab() as lab, tempfile.TemporaryDirectory() as collections, tempfile.TemporaryDirectory() as project:
        lab.down()
        controller = Controller(lab, install_from_tarball(Path(collections)), Path(project))
        controller.on_line = lambda line: print(line, end="", flush=True)
        demonstrate(lab, controller)
    say("Done. The lab is stopped. The Nodes were NotReady because the lab has no network plugin")


if __name__ == "__main__":
    main()
