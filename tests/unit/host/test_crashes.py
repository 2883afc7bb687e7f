"""What counts as a crash loop, with a script for the runtime and for systemd."""

import itertools
from types import SimpleNamespace

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Pending
from ansible_collections.cleanjoin.k8s.plugins.module_utils._host import crashes, kubelet, services
from ansible_collections.cleanjoin.k8s.plugins.module_utils._host.runtime import Container, Ending, Pod, Runtime

CONFIGURED = 1000


class Host(Runtime):
    def __init__(self, monkeypatch):
        self.listed, self._endings, self.configured_at = [], {}, CONFIGURED
        self.kubelet = kubelet.Runs(CONFIGURED + 1, 40, False, False, "0")
        monkeypatch.setattr(crashes, "time", SimpleNamespace(monotonic=itertools.count().__next__))
        monkeypatch.setattr(kubelet, "runs", lambda: self.kubelet)
        self.log = ["I0101 fine", "E0101 swap is on", "I0101 bye"]
        monkeypatch.setattr(services, "log", lambda *_: self.log)
        self.watch = crashes.Watch(self, ("etcd", "kube-apiserver"), ["old"], lambda: self.configured_at)

    def pods(self):
        return [Pod(it.pod_id, it.pod_id, True, is_static=it.pod_id != "workload") for it in self.listed]

    def containers(self):
        return self.listed

    def ending(self, container):
        return self._endings[container.id]

    def run(self, name):
        self.listed.append(Container(f"running-{name}", "pod", name))

    def end(self, name, *, times=1, pod="pod", has_started=True, log=""):
        for _ in range(times):
            container = Container(str(len(self._endings)), pod, name, is_running=False, has_exited=True)
            self._endings[container.id] = Ending(has_started, 1, "no such program", str(log))
            # The kubelet keeps only the last one that has exited.
            self.listed = [*(it for it in self.listed if it.is_running), container]
            self.watch.check()
            self.watch.check()

    def set_kubelet(self, restarts, state="running", started=CONFIGURED + 1):
        self.kubelet = kubelet.Runs(started, restarts, state == "auto-restart", state == "failed", "1")
        self.watch.check()


@pytest.fixture
def host(monkeypatch):
    return Host(monkeypatch)


def test_the_third_crash_ends_the_wait_with_the_errors_of_its_log(host, tmp_path):
    lines = ["I0101 starting", '{"level":"fatal","msg":"bad flag"}', "I0101 bye"]
    (tmp_path / "0.log").write_text("".join(f"2026-01-01T00:00:00Z stderr F {line}\n" for line in lines))
    host.end("etcd", times=2)
    with pytest.raises(crashes.Stuck) as raised:
        host.end("etcd", log=tmp_path / "0.log")
    assert str(raised.value) == f"etcd keeps crashing, last with status 1:\n{lines[1]}"


def test_a_program_that_cannot_start_gets_one_more_try(host):
    host.end("kube-apiserver", has_started=False)
    with pytest.raises(crashes.Stuck, match="no such program"):
        host.end("kube-apiserver", has_started=False)


def test_a_workload_with_a_components_name_neither_crashes_nor_runs_for_it(host):
    host.end("etcd", times=5, pod="workload")
    host.listed = [Container("running", "workload", "etcd")]
    with pytest.raises(Pending, match="no container runs for etcd"):
        host.require_running(["etcd"])


def test_a_pod_that_takes_anothers_place_has_not_crashed_while_that_still_runs(host):
    host.run("etcd")
    host.end("etcd", times=5, pod="anew")
    host.listed = []
    host.end("etcd", times=2, pod="anew")
    with pytest.raises(crashes.Stuck):
        host.end("etcd", pod="anew")


def test_restarts_that_are_normal_end_nothing_and_are_only_clues(host):
    host.end("kube-apiserver", times=5)  # while etcd is not up
    host.run("etcd")
    host.end("kube-apiserver", times=5, pod="old")
    host.end("kube-vip", times=5)
    host.end("kube-apiserver", times=2)
    assert host.watch.clues() == ["kube-apiserver has ended with status 1:\nno such program"]
    with pytest.raises(crashes.Stuck):
        host.end("kube-apiserver")


@pytest.mark.parametrize("counted_from", [0, 40])
def test_the_kubelets_second_crash_ends_the_wait(host, counted_from):
    host.set_kubelet(counted_from, "auto-restart")
    host.set_kubelet(counted_from + 1)
    with pytest.raises(crashes.Stuck, match=r"status 1:\nE0101 swap is on$"):
        host.set_kubelet(counted_from + 1, "auto-restart")


def test_a_kubelet_is_judged_only_by_its_runs_since_kubeadm_has_configured_it(host):
    host.configured_at = None
    host.set_kubelet(1, "auto-restart")
    host.set_kubelet(2, "auto-restart")
    host.configured_at = CONFIGURED
    host.set_kubelet(2, "failed", started=CONFIGURED - 1)
    with pytest.raises(crashes.Stuck):
        host.set_kubelet(2, "failed")


def failed_sync(name, reason, message):
    error = rf"failed to \"StartContainer\" for \"{name}\" with {reason}: \"{message}\""
    return f'E0101 pod_workers.go:1324] "Error syncing pod, skipping" err="{error}" pod="kube-system/{name}-n2"'


def repeat(host, line, times=2):
    for _ in range(times):
        host.log.append(line)
        for _ in range(crashes.PERSISTENCE):
            host.watch.check()


@pytest.mark.parametrize(
    ("line", "told"),
    [
        (
            failed_sync("kube-apiserver", "CreateContainerError", r"cannot load seccomp profile \\\"/p.json\\\""),
            "The kubelet cannot start kube-apiserver: CreateContainerError: cannot load seccomp profile /p.json",
        ),
        (
            r'{"msg":"Error syncing pod","pod":{"name":"etcd-n2"},"err":"with ErrImageNeverPull: \"no etcd:9\"","v":0}',
            "The kubelet cannot start etcd: ErrImageNeverPull: no etcd:9",
        ),
        (
            r'E0101 kubelet_node_status.go:1] "Unable to register node" err="nodes \"n2\" denied by policy" node="n2"',
            "The kubelet cannot register its Node: Unable to register node: nodes n2 denied by policy",
        ),
    ],
)
def test_what_the_kubelet_keeps_complaining_of_ends_the_wait(host, line, told):
    repeat(host, line, times=1)
    with pytest.raises(crashes.Stuck) as raised:
        repeat(host, line, times=1)
    assert str(raised.value) == told


def test_a_complaint_that_may_pass_is_told_only_if_the_step_fails(host):
    repeat(host, failed_sync("etcd", "CreateContainerError", "context deadline exceeded"), times=5)
    assert host.watch.causes() == ["The kubelet cannot start etcd: CreateContainerError: context deadline exceeded"]


def test_complaints_that_are_usual_or_past_or_of_another_pod_are_no_cause(host):
    host.run("etcd")
    repeat(host, failed_sync("etcd", "CreateContainerError", "no room"))
    repeat(host, failed_sync("kube-vip", "ErrImageNeverPull", "no image"))
    host.log += ['"Unable to register node" err="denied"', '"Successfully registered node"']
    repeat(host, r'"Unable to register node" err="denied: User \"system:anonymous\" cannot"')
    assert host.watch.causes() == []


def test_a_refused_node_does_not_end_a_wait_that_needs_none(host):
    host.watch = crashes.Watch(host, ["etcd"], [], lambda: CONFIGURED, needs_the_node=False)
    repeat(host, '"Unable to register node" err="denied"', times=5)
    assert host.watch.causes() == []


def test_a_refusal_must_itself_be_repeated(host):
    repeat(host, '"Unable to register node" err="Unauthorized"', times=5)  # as before it has a certificate
    repeat(host, '"Unable to register node" err="denied"', times=1)
    with pytest.raises(crashes.Stuck):
        repeat(host, '"Unable to register node" err="denied"', times=1)
