"""A crash loop ends the wait, with an hour to spare on the step's timeout. One restart does not."""

import json
import re

import pytest

from tests.scenarios.rig import bare, observe

PATIENT = {"cleanjoin_step_timeout": 3600}


def patch_api_server(host, *operations):
    host.write("/etc/kubeadm-patches/kube-apiserver1+json.json", json.dumps(operations))


@pytest.mark.exhaustive
def test_the_error_has_the_telling_lines_of_the_log_and_the_run_ends_with_the_table(lab, controller):
    [first] = bare.cluster(lab, 1)
    joiner, worker = bare.blank_hosts(lab, 2, 11)
    controller.inventory("cp1", "cp2", "w1")
    patch_api_server(joiner, {"op": "add", "path": "/spec/containers/0/command/-", "value": "--no-such-flag"})
    worker.write("/etc/default/kubelet", "KUBELET_EXTRA_ARGS=--max-pods=-1\n")
    before = observe.cluster_state(first)

    run = controller.play("join", "-lcp2,w1", **PATIENT).expect(cp2="reverted", w1="reverted")

    assert run.report["cp2"]["cause"] == (
        "kube-apiserver keeps crashing, last with status 1:\nError: unknown flag: --no-such-flag"
    )
    assert run.report["w1"]["cause"].startswith("The kubelet keeps crashing")
    assert "maxPods (--max-pods) -1 must not be a negative number" in run.report["w1"]["cause"]
    assert observe.cluster_state(first) == before
    assert "s] waiting for the host's control plane to start" in run.output
    assert "s] waiting for `kubeadm join`" in run.output
    assert "RETRYING" not in run.output
    assert "Check that its etcd" not in run.output  # The learner was healthy.
    rows, told = run.summary()
    assert rows == [["cp2, w1", "reverted"]]
    assert "task: Start the API server, and register the Node\n  cause: kube-apiserver keeps crashing" in told
    assert "unknown flag: --no-such-flag\n  undone: removed the etcd member; stopped" in told
    assert f"logs: {run.report['cp2']['logs']}\n  next: " in told
    assert joiner.sh("ls /run | grep cleanjoin-progress", check=False).stdout == ""


@pytest.mark.exhaustive
def test_a_kubelet_and_an_api_server_that_each_crash_once_still_join(lab, controller):
    [first], [joiner] = bare.cluster(lab, 1), bare.blank_hosts(lab, 2)
    controller.inventory("cp1", "cp2")

    with controller.in_background("join") as job:
        for program in ("etcd", "kube-apiserver"):
            victim = "kubelet" if program == "etcd" else program
            joiner.sh(f"until pgrep -x {program}; do sleep 0.1; done; pkill -9 -x {victim}", timeout=120)

    job.result().expect(cp1="unchanged", cp2="committed")
    assert joiner.sh("ls /var/log/pods/*/kube-apiserver").stdout.split() == ["0.log", "1.log"]
    assert observe.voters(first) == ["n1", "n2"]


NO_NEW_NODES = """
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: full}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [nodes]}]
  validations: [{expression: "false", message: The rack is full}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: full}
spec: {policyName: full, validationActions: [Deny]}
"""


@pytest.mark.exhaustive
def test_a_worker_that_gets_no_node_or_no_certificate_is_told_why(lab, controller, first):
    bare.blank_hosts(lab, 11)
    controller.inventory("cp1", "w1")
    observe.kubectl(first, "apply", "-f-", input=NO_NEW_NODES)

    cause = controller.play("join", "-lw1", **PATIENT).expect(w1="reverted").report["w1"]["cause"]
    assert cause.startswith("The kubelet cannot register its Node")
    assert cause.endswith("The rack is full")

    observe.kubectl(first, "delete", "clusterrolebinding", "kubeadm:node-autoapprove-bootstrap")
    cause = controller.play("join", "-lw1", cleanjoin_step_timeout=20).expect(w1="reverted").report["w1"]["cause"]
    assert re.match(r"The kubelet's signing request \S+ was not approved", cause)
