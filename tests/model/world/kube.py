"""A model of the API servers: objects by path, with UIDs and versions."""

import base64
import copy
from datetime import UTC, datetime

from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Pending
from ansible_collections.cleanjoin.k8s.plugins.module_utils._kube.api import Conflict
from ansible_collections.cleanjoin.k8s.plugins.module_utils._kube.resources import NODES

SECRETS = "/api/v1/namespaces/kube-system/secrets"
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

    def register(self, machine, labels, maker):
        """As a kubelet does, which adopts a Node that has its name."""
        if machine.name not in self.node_names:
            ready = {"type": "Ready", "status": "False", "lastHeartbeatTime": datetime.now(UTC).isoformat()}
            status = {"nodeInfo": {"machineID": machine.id}, "addresses": [{"address": machine.address}]}
            node = {"metadata": {"name": machine.name, "labels": labels}, "spec": {}}
            self.put(NODES, {**node, "status": {**status, "conditions": [ready]}}, maker)


class Api:
    """One machine's API server, as the collection's own client presents it."""

    def __init__(self, machine):
        self._machine, self._world = machine, machine.world

    def ready(self, only_check=""):
        self._objects()

    def get(self, path):
        return copy.deepcopy(self._objects().by_path.get(path))

    def list(self, path, *, labels="", fields=""):
        key, _, value = labels.partition("=")
        items = self._objects().within(path)
        return copy.deepcopy([it for it in items if not labels or it["metadata"].get("labels", {}).get(key) == value])

    each = list

    def create(self, collection, body):
        objects, process = self._objects(), self._world.clock.current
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
            objects.by_path[path] = {**body, "metadata": {**body["metadata"], "resourceVersion": f"{version}+"}}

        version = body["metadata"]["resourceVersion"]
        return self._world.network.send(apply)

    def delete(self, path, *, uid, grace_seconds=None):
        objects, process = self._objects(), self._world.clock.current

        def apply():
            if path not in objects.by_path:
                return False
            if objects.by_path[path]["metadata"]["uid"] != uid:
                raise Conflict("Conflict")
            judge = self._world.judge
            (judge.saw_undo if path.startswith(NODES) else judge.saw_touch)(
                process, f"deleted {path}", objects.makers[uid]
            )
            del objects.by_path[path]
            return True

        return self._world.network.send(apply)

    def _objects(self):
        self._world.clock.pause()
        if not self._machine.serves_api:
            raise Pending(f"The API server of {self._machine.name} does not answer.")
        return self._machine.cluster.api
