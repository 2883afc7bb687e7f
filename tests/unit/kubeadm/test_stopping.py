"""The order and the judging of a stop, on a runtime that is a fake."""

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._distributions.kubeadm import stopping
from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Failure
from ansible_collections.cleanjoin.k8s.plugins.module_utils._host.runtime import Container, Runtime
from ansible_collections.cleanjoin.k8s.plugins.module_utils._waiting import Deadline


class ControlPlane(Runtime):
    def __init__(self, stubborn=""):
        self.stubborn, self.stopped = stubborn, []

    def containers(self):
        return [Container(it, it, it, it not in self.stopped) for it in ("etcd", "kube-apiserver", "workload")]

    def stop_containers(self, containers, grace_seconds=0):
        self.stopped += [it.name for it in containers if it.name != self.stubborn]


def test_a_stop_that_ends_after_its_deadline_has_still_worked(tmp_path):
    runtime = ControlPlane()
    stopping.stop(runtime, ["etcd", "kube-apiserver"], str(tmp_path), Deadline(0))
    assert runtime.stopped == ["kube-apiserver", "etcd"]


def test_a_container_that_does_not_stop_is_named(tmp_path):
    with pytest.raises(Failure, match="kube-apiserver that is to stop still runs"):
        stopping.stop(ControlPlane("kube-apiserver"), ["etcd", "kube-apiserver"], str(tmp_path), Deadline(0))
