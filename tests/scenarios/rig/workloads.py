"""What an operator runs on a cluster."""

import json

from tests.scenarios.rig import observe

CONTAINER = {"name": "web", "image": "lab.test/busybox:1", "imagePullPolicy": "Never"}
_LABELS = {"app": "web"}


def run_a_pod(control_plane, host, budget=None):
    """default/web, under the disruption budget keep-one if one is given. Returns a check that it still runs."""
    spec = {"nodeName": host.name, "hostNetwork": True, "terminationGracePeriodSeconds": 1, "containers": [CONTAINER]}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "labels": _LABELS}, "spec": spec}
    observe.until("the default account", lambda: "default" in observe.kubectl(control_plane, "get", "sa").stdout)
    observe.kubectl(control_plane, "create", "-f-", input=json.dumps(pod))
    if budget:
        item = {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "keep-one"}}
        item["spec"] = {**budget, "selector": {"matchLabels": _LABELS}}
        observe.kubectl(control_plane, "create", "-f-", input=json.dumps(item))
        observe.until(
            "the budget", lambda: observe.objects(control_plane, "pdb")[0].get("status", {}).get("observedGeneration")
        )

    def running_container():
        pods = observe.objects(control_plane, "pods", "--selector=app=web", "--field-selector=status.phase=Running")
        name = pods and pods[0]["status"]["containerStatuses"][0]["containerID"].rpartition("/")[2]
        return name if name and name in host.sh("ctr -n k8s.io tasks list | grep RUNNING").stdout else None

    container = observe.until("the Pod", running_container)
    return lambda: running_container() == container
