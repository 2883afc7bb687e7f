"""A model of the API servers: objects by path, with UIDs and versions."""

import base64
import copy
from datetime import UTC, datetime

from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Pending
from ansible_collections.cleanjoin.k8s.plugins.module_utils._host import written
from ansible_collections.cleanjoin.k8s.plugins.module_utils._kube.api import Conflict
from ansible_collections.cleanjoin.k8s.plugins.module_utils._kube.resources import NODES

SECRETS = "/api/v1/namespaces/kube-system/secrets"
PODS = "/api/v1/namespaces/default/pods"
_GRACE = 50  # for which the node controller bears a kubelet's silence
_DISCOVERY = {
    "/apis": {"groups": []},
    "/api/v1": {"resources": [{"name": "namespaces", "kind": "Namespace", "verbs": ["list", "watch"]}]},
}
_CONFIG_MAPS = {
    "/api/v1/namespaces/kube-public/configmaps": (
        "cluster-info",
        {"kubeconfig": "server: https://lb:6443\ncertificate-authority-data: Y2E=\n"},
    ),
    "/api/v1/namespaces/kube-system/configmaps": (
        "kubeadm-config",
        {"ClusterConfiguration": '{"apiVersion": "kubeadm.k8s.io/v1beta4", "controlPlaneEndpoint": "lb:6443"}'},
    ),
}


class Objects:
    def __init__(self, world):
        self.world = world
        self.by_path = {}
        self.makers = {}  # by UID
        self._heard = {}  # when each Node's kubelet last spoke
        self.put("/api/v1/namespaces", {"metadata": {"name": "kube-system"}}, "kubeadm")
        for collection, (name, data) in _CONFIG_MAPS.items():
            self.put(collection, {"metadata": {"name": name}, "data": data}, "kubeadm")

    @property
    def node_names(self):
        return [node["metadata"]["name"] for node in self.within(NODES)]

    def within(self, collection):
        return [item for path, item in self.by_path.items() if path.rpartition("/")[0] == collection]

    def made_by(self, maker):
        return [path for path, item in self.by_path.items() if self.makers[item["metadata"]["uid"]] == maker]

    def put(self, collection, item, maker):
        uid, clock = f"uid-{self.world.number()}", self.world.clock
        created = clock.strftime("%Y-%m-%dT%H:%M:%SZ", clock.gmtime())
        item["metadata"].update(uid=uid, resourceVersion=uid, creationTimestamp=created)
        for key, text in item.pop("stringData", {}).items():
            item.setdefault("data", {})[key] = base64.b64encode(text.encode()).decode()
        self.by_path[f"{collection}/{item['metadata']['name']}"] = item
        self.makers[uid] = maker

    def pods_on(self, machine):
        return [path for path, it in self.by_path.items() if PODS in path and it["spec"]["nodeName"] == machine.name]

    def register(self, machine, flags):
        """As a kubelet does, which adopts a Node that has its name, with its labels and taints."""
        if machine.name not in self.node_names:
            label, taint = (written.flag(flags, name) for name in ("node-labels", "register-with-taints"))
            metadata = {"name": machine.name, "labels": dict([label.split("=")] if label else [])}
            spec = {"taints": [dict(zip(("key", "effect"), taint.split(":"), strict=True))] if taint else []}
            ids = {"machineID": machine.id, "bootID": machine.boot_id}
            status = {"nodeInfo": ids, "addresses": [{"address": machine.address}]}
            self.put(NODES, {"metadata": metadata, "spec": spec, "status": status}, machine.maker)

    def hear_from(self, machine):
        self._heard[machine.name] = self.world.clock.now

    def shown(self, item):
        """A copy. A Node has its kubelet's last heartbeat, or the node controller's word that there is none."""
        item = copy.deepcopy(item)
        if item and "nodeInfo" in item.get("status", {}):
            heard = self._heard[item["metadata"]["name"]]
            status = "False" if self.world.clock.now - heard < _GRACE else "Unknown"
            when = datetime.fromtimestamp(heard, UTC).isoformat()
            item["status"]["conditions"] = [{"type": "Ready", "status": status, "lastHeartbeatTime": when}]
        return item


class Api:
    """One machine's API server, as the collection's own client presents it."""

    def __init__(self, machine):
        self._machine, self._world = machine, machine.world

    def ready(self, only_check=""):
        self._objects()

    def get(self, path):
        objects = self._objects()
        return _DISCOVERY.get(path) or objects.shown(objects.by_path.get(path))

    def list(self, path, *, labels="", fields=""):
        objects, (key, _, value) = self._objects(), labels.partition("=")
        items = objects.within(PODS if path == "/api/v1/pods" else path)
        return [objects.shown(it) for it in items if not labels or it["metadata"].get("labels", {}).get(key) == value]

    each = list

    def create(self, collection, body):
        objects, process = self._objects(), self._world.clock.current
        if collection.endswith("/eviction"):
            return self._world.network.send(lambda: self._evict(collection.rpartition("/")[0], process), late=False)
        if f"{collection}/{body['metadata']['name']}" in objects.by_path:
            raise Conflict("AlreadyExists")
        return self._world.network.send(
            lambda: objects.put(collection, copy.deepcopy(body), process.attempt), late=False
        )

    def replace(self, path, body):
        objects = self._objects()

        def apply():
            if objects.by_path.get(path, {}).get("metadata", {}).get("resourceVersion") != version:
                raise Conflict("Conflict")
            if body.get("spec", {}).get("unschedulable"):
                self._world.judge.saw_cordon(self._world.machines[body["metadata"]["name"]])
            objects.by_path[path] = {**body, "metadata": {**body["metadata"], "resourceVersion": f"{version}+"}}

        version = body["metadata"]["resourceVersion"]
        return self._world.network.send(apply)

    def delete(self, path, *, uid, grace_seconds=None, dry_run=False, secret=None):
        objects, process = self._objects(), self._world.clock.current

        def apply():
            if path not in objects.by_path:
                return False
            if objects.by_path[path]["metadata"]["uid"] != uid:
                raise Conflict("Conflict")
            if dry_run:
                return True
            judge, machines, item = self._world.judge, self._world.machines, objects.by_path[path]
            if path.startswith(NODES):
                judge.saw_undo(process, f"deleted {path}", objects.makers[uid], machines[item["metadata"]["name"]])
            elif path.startswith(PODS):
                judge.saw_pod_go(process, path, machines[item["spec"]["nodeName"]], is_evicted=False)
            else:
                judge.saw_touch(process, f"deleted {path}", objects.makers[uid])
            del objects.by_path[path]
            return True

        return self._world.network.send(apply)

    def _evict(self, path, process):
        pod = self._machine.cluster.api.by_path.get(path)
        if not pod or pod["is_under_a_budget"]:
            raise Pending("TooManyRequests" if pod else "NotFound")
        self._world.judge.saw_pod_go(process, path, self._world.machines[pod["spec"]["nodeName"]], is_evicted=True)
        del self._machine.cluster.api.by_path[path]

    def _objects(self):
        self._world.clock.pause()
        if not self._machine.serves_api:
            raise Pending(f"The API server of {self._machine.name} does not answer.")
        return self._machine.cluster.api
