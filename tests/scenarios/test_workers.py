import json

from tests.scenarios.rig import bare, observe
from tests.scenarios.rig.writer import writing_to

VOLUMES = {"cni": "/etc/cni/net.d", "bin": "/opt/cni/bin", "own": "/var/lib/agent/state", "shared": "/srv"}
WRITES = "echo new > /cni/99-agent.txt; echo new > /bin2/loopback; echo new > /own/db; echo new > /shared/note"
AGENT = {
    "apiVersion": "apps/v1",
    "kind": "DaemonSet",
    "metadata": {"name": "agent"},
    "spec": {
        "selector": {"matchLabels": {"app": "agent"}},
        "template": {
            "metadata": {"labels": {"app": "agent"}},
            "spec": {
                "hostNetwork": True,
                "tolerations": [{"operator": "Exists"}],
                "containers": [
                    {
                        "name": "agent",
                        "image": "lab.test/busybox:1",
                        "imagePullPolicy": "Never",
                        "command": ["sh", "-c", f"{WRITES}; exec httpd -f -p 2112"],
                        "volumeMounts": [
                            {"name": name, "mountPath": "/bin2" if name == "bin" else f"/{name}"} for name in VOLUMES
                        ],
                    }
                ],
                "volumes": [
                    {"name": name, "hostPath": {"path": path, "type": "DirectoryOrCreate"}}
                    for name, path in VOLUMES.items()
                ],
            },
        },
    },
}
VERIFY = [
    {"ansible.builtin.wait_for": {"path": "/srv/note", "timeout": 90}},
    {
        "name": "Check that nothing ordinary can land here yet",
        "ansible.builtin.command": "kubectl --cache-dir /tmp/kube --kubeconfig /etc/kubernetes/kubelet.conf"
        " get node n1{{ inventory_hostname[1] }} -ojson",
        "register": "node",
        "failed_when": "'cleanjoin.k8s/joining' not in node.stdout",
    },
    {"ansible.builtin.fail": {"msg": "The disk is too slow."}, "when": "inventory_hostname == 'w2'"},
]


def test_of_three_workers_only_the_failed_one_is_reverted_and_it_stays_gone(lab, controller):
    [first] = bare.cluster(lab, 1)
    _, failing, closed = bare.blank_hosts(lab, 11, 12, 13)
    closed.block_ports(10250)
    failing.write("/opt/cni/bin/loopback", "the host's own\n", 0o750)
    failing.sh("ctr -n k8s.io run -d --null-io lab.test/busybox:1 bystander sleep 3600")
    observe.kubectl(first, "create", "-f-", input=json.dumps(AGENT))
    controller.inventory("cp1", "w1", "w2", "w3")
    before = observe.host_state(failing)

    with writing_to(first):
        run = controller.play("join", cleanjoin_verify_tasks=controller.write("verify.yml", VERIFY))

    run.expect(cp1="unchanged", w1="committed", w2="reverted", w3="committed")
    assert run.report["w2"]["cause"] == "The disk is too slow."
    assert run.report["w1"]["warnings"] == []
    assert ["n1 (no answer) cannot reach the kubelet's port 10250" in it for it in run.report["w3"]["warnings"]] == [
        True
    ]
    # The workers shared their steps in the cluster.
    assert first.sh("journalctl | grep -c 'Invoked with.* step=commit '").stdout == "1\n"
    # /srv was there before, so the note in it is not provably ours: it stays, and the report says where to look.
    assert [line.split()[1] for line in observe.host_state(failing) ^ before] == ["/srv/note"]
    assert any(line.startswith("/srv ") for line in run.report["w2"]["never_undone"])
    assert failing.sh("cat /var/lib/cleanjoin/*/aside/var/lib/agent/state/db").stdout == "new\n"

    def mentions_of_the_failed_host():
        kinds = "nodes,leases,csinodes,pods"
        return [item["metadata"]["name"] for item in observe.objects(first, kinds) if '"n12"' in json.dumps(item)]

    assert mentions_of_the_failed_host() == []
    assert len(observe.objects(first, "csr")) == 2
    assert observe.objects(first, "secrets") == []

    # A running kubelet never registers anew, so only a start proves anything. This one cannot even stay up.
    failing.reboot()
    exit_status = ("systemctl", "show", "kubelet", "--property=ExecMainStatus", "--value")
    observe.until("the kubelet to give up", lambda: failing.run(*exit_status).stdout.strip() == "1")
    assert sorted(observe.nodes(first)) == ["n1", "n11", "n13"]
    assert mentions_of_the_failed_host() == []
