#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: k8s_node_cleanup
short_description: Delete a dead Node and what it leaves behind
version_added: 0.1.0
author: The cleanjoin.k8s maintainers
description:
  - Deletes a Node, and once that is gone its Lease, its CSINode, the Pods bound to it (mirror Pods included) and its
    CertificateSigningRequests. Those are the ones that C(system:node:NAME) made, or that have it as their subject.
  - Each deletion has a UID precondition. Conflicts and lost replies are retried, and the module succeeds only after
    a fresh look finds nothing left. A timeout or a denied request never counts as absence.
  - If the Node is already absent, the rest is still deleted. If a new Node of that name appears, the module stops.
  - A finalizer is never removed. If one still holds an object after O(wait_timeout), the module fails and names it.
extends_documentation_fragment:
  - cleanjoin.k8s._attributes
  - cleanjoin.k8s._kube
attributes:
  check_mode:
    support: full
  diff_mode:
    support: full
  idempotent:
    support: full
options:
  name:
    description: The Node's name, which need not be the host's name in the inventory.
    type: str
    required: true
  uid:
    description:
      - The Node's UID. If the Node of that name has another, the module fails and touches nothing.
      - The default is the UID that the Node has when the module first sees it.
    type: str
  force:
    description:
      - Delete the Node even if it is live. This overrides neither O(uid) nor a finalizer.
      - A Node is live if its kubelet has renewed its Lease or reported its status within the Lease's duration,
        normally 40 seconds. Whether it is C(Ready) does not matter.
      - If those times are older but the node controller has not yet marked the Node C(Unknown), a clock may be wrong.
        The module then watches them for a third of that duration, in check mode too.
    type: bool
    default: false
  wait_timeout:
    description:
      - Seconds to keep trying without progress. A read may take 15 seconds and a write 35, whatever this says.
    type: int
    default: 120
notes:
  - This is not a drain. Pods are deleted at once, whatever their disruption budgets. A host that is only cut off looks
    dead but still runs its containers, so make sure that it is down before its StatefulSet Pods start elsewhere.
  - Stop the kubelet first. One that still has its credentials registers the Node again when it restarts.
  - A kubelet that has just stopped counts as live until its Lease runs out, so give O(uid) and O(force) in a rescue.
  - With no Node to go by, the CertificateSigningRequest of a host that is just joining under O(name) is deleted too.
  - The user needs C(get) and C(delete) on nodes, csinodes and the leases in C(kube-node-lease), and C(list) and
    C(delete) on pods and certificatesigningrequests.
seealso:
  - module: cleanjoin.k8s.etcd_member
    description: Removes a control plane's etcd member, which this module leaves alone.
"""

EXAMPLES = r"""
- name: Delete a dead worker's Node, from a control plane
  cleanjoin.k8s.k8s_node_cleanup:
    name: worker-3
  delegate_to: cp1
  become: true

- name: Delete exactly this Node, whose kubelet was stopped a moment ago
  cleanjoin.k8s.k8s_node_cleanup:
    name: worker-3
    uid: 0b6f3c1e-7a52-4d0c-9d53-2f1c8e6a4b77
    force: true
  delegate_to: cp1
  become: true

- name: Delete a Node from the controller
  cleanjoin.k8s.k8s_node_cleanup:
    name: worker-3
    kubeconfig: ~/.kube/config
    context: production
    transport: kubernetes
  delegate_to: localhost
"""

RETURN = r"""
uid:
  description: The UID of the Node that was asked for or found. Null if there was none.
  returned: unless the options are wrong
  type: str
  sample: 0b6f3c1e-7a52-4d0c-9d53-2f1c8e6a4b77
removed:
  description: What was there and has been seen to be gone. In check mode, what would be deleted.
  returned: unless the options are wrong
  type: list
  elements: str
  sample: [Node worker-3, Lease kube-node-lease/worker-3, Pod kube-system/kube-proxy-x7k2p]
remaining:
  description:
    - What was still there at the last complete look. In check mode, what a finalizer already holds.
    - After a failure, an empty list may mean that no look succeeded.
  returned: unless the options are wrong
  type: list
  elements: str
  sample: [Pod shop/db-0 (held by the finalizer example.com/backup)]
"""

from typing import Any

from ..module_utils._errors import Failure
from ..module_utils._kube import options
from ..module_utils._kube.node_cleanup import NodeCleanup
from ..module_utils._public import PublicModule

ARGUMENT_SPEC = {
    "name": {"type": "str", "required": True},
    "uid": {"type": "str"},
    "force": {"type": "bool", "default": False},
    "wait_timeout": {"type": "int", "default": 120},
    **options.ARGUMENT_SPEC,
}


def report(cleanup: NodeCleanup, diff: bool) -> dict[str, Any]:
    result: dict[str, Any] = {
        "changed": cleanup.changed,
        "uid": cleanup.uid,
        "removed": [str(item) for item in cleanup.removed],
        "remaining": [item.describe() for item in cleanup.remaining],
    }
    if diff:
        after = "".join(f"{item}\n" for item in cleanup.remaining)
        result["diff"] = {"before": "".join(f"{item}\n" for item in cleanup.removed) + after, "after": after}
    return result


def main() -> None:
    module = PublicModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    params = module.params
    if params["wait_timeout"] < 0:
        module.fail_json(msg="wait_timeout must not be negative.")
    try:
        cleanup = NodeCleanup(options.connect(params), params["name"], uid=params["uid"], force=params["force"])
    except Failure as failure:
        module.fail_json(msg=str(failure))
    try:
        (cleanup.preview if module.check_mode else cleanup.run)(params["wait_timeout"])
    except Failure as failure:
        module.fail_json(msg=str(failure), **report(cleanup, module._diff))
    module.exit_json(**report(cleanup, module._diff))


if __name__ == "__main__":
    main()
