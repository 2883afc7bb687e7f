"""Why a joining kubelet has no certificate yet. Its bootstrap token may read the signing requests."""

from __future__ import annotations

import base64
import json
import ssl
from pathlib import Path

from ..._errors import Failure
from ..._kube import csr
from ..._kube.api import Api, Object
from ..._kube.direct import Direct
from ..._kube.resources import CSRS

_TIMEOUT = 5


def hold_up(discovery: Path, node_name: str) -> str:
    """Empty if no request of its own is waiting, or if that cannot be seen."""
    try:
        kubeconfig = json.loads(discovery.read_text())
        cluster, token = kubeconfig["clusters"][0]["cluster"], kubeconfig["users"][0]["user"]["token"]
        context = ssl.create_default_context(cadata=base64.b64decode(cluster["certificate-authority-data"]).decode())
        requests = [*Api(Direct(cluster["server"], context, _TIMEOUT, token)).each(CSRS)]
    except (OSError, Failure):
        return ""
    user = f"system:bootstrap:{token.partition('.')[0]}"
    own = [it for it in requests if it["spec"].get("username") == user and csr.belongs_to(it, node_name)]
    return _state(max(own, key=lambda it: str(it["metadata"]["creationTimestamp"]))) if own else ""


def _state(request: Object) -> str:
    status, subject = request.get("status", {}), f"The kubelet's signing request {request['metadata']['name']}"
    conditions = {it["type"]: it for it in status.get("conditions", ())}
    if refusal := conditions.get("Denied") or conditions.get("Failed"):
        return f"{subject} is {refusal['type']}: {refusal.get('message') or refusal.get('reason')}"
    if "Approved" not in conditions:
        return (
            f"{subject} was not approved. kube-controller-manager does that, if it runs and the ClusterRoleBinding"
            " kubeadm:node-autoapprove-bootstrap exists. Otherwise approve it during the join."
        )
    if not status.get("certificate"):
        return (
            f"{subject} was approved, but not signed. kube-controller-manager does that, if it runs and has the CA's"
            " key in --cluster-signing-key-file."
        )
    return ""
