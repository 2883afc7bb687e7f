"""What an operator runs on a cluster."""

import contextlib
import json
import threading

from tests.scenarios.rig import observe

CONTAINER = {"name": "web", "image": "lab.test/busybox:1", "imagePullPolicy": "Never"}
HAS_A_VOLUME = "ls /var/lib/kubelet/pods/*/volumes/kubernetes.io~projected/*/token"
_LABELS = {"app": "web"}


def create_pod(control_plane, node, metadata, **more):
    spec = {"nodeName": node, "terminationGracePeriodSeconds": 1, "containers": [CONTAINER], **more}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}
    observe.kubectl(control_plane, "create", "-f-", input=json.dumps(pod))


def run_a_pod(control_plane, host, budget=None):
    """default/web, under the disruption budget keep-one if one is given. Returns a check that it still runs."""
    observe.until("the default account", lambda: "default" in observe.kubectl(control_plane, "get", "sa").stdout)
    create_pod(control_plane, host.name, {"name": "web", "labels": _LABELS}, hostNetwork=True)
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


def deploy(control_plane, replicas, at_least, **more):
    """Pods that take some seconds to be ready."""
    labels, probe = {"app": "web"}, {"exec": {"command": ["true"]}, "initialDelaySeconds": 5, "periodSeconds": 1}
    spec = {"terminationGracePeriodSeconds": 1, "containers": [{**CONTAINER, "readinessProbe": probe}], **more}
    common = {"metadata": {"name": "web"}, "spec": {"selector": {"matchLabels": labels}}}
    template = {"replicas": replicas, "template": {"metadata": {"labels": labels}, "spec": spec}}
    for version, kind, own in (
        ("apps/v1", "Deployment", template),
        ("policy/v1", "PodDisruptionBudget", {"minAvailable": at_least}),
    ):
        item = {**common, "apiVersion": version, "kind": kind, "spec": common["spec"] | own}
        observe.kubectl(control_plane, "create", "-f-", input=json.dumps(item))
    observe.kubectl(control_plane, "rollout", "status", "deployment/web", "--timeout=180s")


def run_an_agent_everywhere(control_plane, container="agent"):
    """A DaemonSet like kube-proxy's."""
    labels = {"app": "agent"}
    pod = {"hostNetwork": True, "tolerations": [{"operator": "Exists"}], "terminationGracePeriodSeconds": 1}
    pod["containers"] = [{**CONTAINER, "name": container, "command": ["sleep", "77777"]}]
    spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}
    item = {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "agent"}, "spec": spec}
    observe.kubectl(control_plane, "create", "-f-", input=json.dumps(item))
    observe.kubectl(control_plane, "rollout", "status", "daemonset/agent", "--timeout=120s")
    control_plane.sh(HAS_A_VOLUME)


@contextlib.contextmanager
def counting_pods(client, workers):
    """Yields how many were ready, not being deleted and on a running host, at each look that got an answer."""
    counts, done = [], threading.Event()

    def count():
        while not done.wait(0.5):
            up = [it.name for it in workers if it.is_running()]
            asked = observe.kubectl(client, "get", "pods", "-lapp=web", "-ojson", "--request-timeout=3s", check=False)
            if not asked.returncode:
                pods = [it for it in json.loads(asked.stdout)["items"] if "deletionTimestamp" not in it["metadata"]]
                states = (it["status"].get("containerStatuses", ()) for it in pods if it["spec"].get("nodeName") in up)
                counts.append(sum(it["ready"] for its in states for it in its))

    thread = threading.Thread(target=count)
    thread.start()
    try:
        yield counts
    finally:
        done.set()
        thread.join()
