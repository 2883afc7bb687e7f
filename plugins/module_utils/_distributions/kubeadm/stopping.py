"""Stop the control plane's containers while the kubelet is stopped, so that etcd's data can be copied or moved."""

from __future__ import annotations

from collections.abc import Collection

from ..._errors import Failure, Pending
from ..._etcd import data
from ..._host.runtime import Container, Runtime
from ..._rules.update import ETCD
from ..._waiting import Deadline, wait_for

# Without quorum etcd takes some seconds to give up its requests. Only then does it write out its log.
_GRACE_SECONDS = 20


def stop(runtime: Runtime, pod_ids: Collection[str], etcd_data: str, deadline: Deadline) -> None:
    def running() -> list[Container]:
        return [it for it in runtime.running_containers() if it.pod_id in pod_ids]

    def look() -> None:
        found = running()
        runtime.stop_containers([it for it in found if it.name != ETCD])
        runtime.stop_containers([it for it in found if it.name == ETCD], _GRACE_SECONDS)
        if left := running():
            raise Pending(f"{left[0].name} still runs")

    wait_for("the control plane to stop", look, deadline)
    if data.is_open(etcd_data):
        raise Failure(f"An etcd that is not kubeadm's static Pod still has the data in {etcd_data} open.")
