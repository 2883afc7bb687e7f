"""Stop the control plane's containers while the kubelet is stopped, so that etcd's data can be copied or moved."""

from __future__ import annotations

from collections.abc import Collection

from ..._errors import Failure
from ..._etcd import data
from ..._host.runtime import Runtime, require_none_left
from ..._rules.update import ETCD
from ..._waiting import Deadline, wait_for

# Without quorum etcd takes some seconds to give up its requests. Only then does it write out its log.
_GRACE_SECONDS = 20


def stop(runtime: Runtime, pod_ids: Collection[str], etcd_data: str, deadline: Deadline) -> None:
    def look() -> None:
        found = runtime.running_in(pod_ids)
        runtime.stop_containers([it for it in found if it.name != ETCD])
        runtime.stop_containers([it for it in found if it.name == ETCD], _GRACE_SECONDS)
        require_none_left(runtime.running_in(pod_ids))

    wait_for("the control plane to stop", look, deadline)
    if data.is_open(etcd_data):
        raise Failure(f"An etcd that is not kubeadm's static Pod still has the data in {etcd_data} open.")
