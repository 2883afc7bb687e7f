"""What real kubeadm programs say that they have, and would write."""

import json
import os
import subprocess

import pytest
import yaml
from ansible_collections.cleanjoin.k8s.plugins.module_utils._distributions.kubeadm import config, phases
from ansible_collections.cleanjoin.k8s.plugins.module_utils._distributions.kubeadm.distribution import Kubeadm
from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Refusal
from ansible_collections.cleanjoin.k8s.plugins.module_utils._rules.attempt import Candidate, Secrets, Target

from tests.support import newer_kubeadm
from tests.support.programs import KUBERNETES_VERSION, kubernetes_programs

OLDER = [pytest.param(it, marks=pytest.mark.exhaustive) for it in ("1.31.4", "1.32.3", "1.33.4")]
EARLY = ["preflight", "control-plane-prepare", "kubelet-start"]
ETCD = {"check-etcd", "etcd-join", "control-plane-join/etcd"}


@pytest.fixture(params=[KUBERNETES_VERSION, *OLDER])
def kubeadm(request, tmp_path, monkeypatch):
    """The file by which it is found."""
    (tmp_path / "kubeadm").symlink_to(kubernetes_programs(request.param) / "kubeadm")
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    return tmp_path / "kubeadm"


def wrap(kubeadm, script):
    real = kubeadm.resolve()
    kubeadm.unlink()
    kubeadm.write_text(script(real))
    kubeadm.chmod(0o755)


def skipped_by_each_call(folder):
    calls = []
    (folder / "join.yaml").write_text("{}")
    attempt = phases.Phases(folder, calls.append)
    attempt.write_certificates()
    attempt.finish_control_plane()
    return [set(call[2].removeprefix("--skip-phases=").split(",")) for call in calls]


def test_each_phase_runs_once_and_none_of_etcd_though_its_help_hides_them(kubeadm, tmp_path):
    first, last = skipped_by_each_call(tmp_path)
    assert first & last == ETCD | {"control-plane-prepare/control-plane"}
    assert first >= {"kubelet-wait-bootstrap", "control-plane-join", "wait-control-plane"}
    assert last >= set(EARLY)


def test_a_phase_that_kubeadm_has_lost_is_not_named(kubeadm, tmp_path):
    wrap(kubeadm, newer_kubeadm.around)
    first, last = skipped_by_each_call(tmp_path)
    assert "control-plane-join/etcd" not in first | last
    assert first & last >= {"check-etcd", "etcd-join"}


def test_a_kubeadm_without_the_phases_that_we_need_is_refused(kubeadm):
    wrap(kubeadm, lambda real: f'#!/bin/sh\n{real} "$@" | grep -v ^kubelet-start')
    with pytest.raises(Refusal, match=r"kubeadm v1\.3.* joins by phases"):
        phases.join_phases()


def test_a_patch_may_move_etcds_data(kubeadm, tmp_path):
    cluster = {"apiVersion": "kubeadm.k8s.io/v1beta4", "kind": config.CLUSTER, "kubernetesVersion": phases.version()}
    init, _ = documents = config.for_cluster(cluster, "192.0.2.1")
    del init["certificateKey"]
    init["patches"] = {"directory": str(tmp_path / "patches")}
    (tmp_path / "patches").mkdir()
    patch = {"spec": {"volumes": [{"name": "etcd-data", "hostPath": {"path": "/mnt/fast/etcd"}}]}}
    (tmp_path / "patches/etcd.json").write_text(json.dumps(patch))

    assert phases.Phases(tmp_path, print).patched_etcd_data(documents) == "/mnt/fast/etcd"


def test_a_joiners_manifests_get_the_patience_that_the_user_has_set(kubeadm, tmp_path):
    cluster = {"apiVersion": "kubeadm.k8s.io/v1beta4", "kind": config.CLUSTER, "kubernetesVersion": phases.version()}
    join = {
        "controlPlane": {"localAPIEndpoint": {"advertiseAddress": "192.0.2.1"}},
        "nodeRegistration": {"name": "n2", "criSocket": "unix:///unused"},
        "timeouts": {"controlPlaneComponentHealthCheck": "10m"},
    }
    (tmp_path / "config").write_text(config.to_text(config.for_manifests(join, cluster)))
    command = [kubeadm, "init", "phase", "etcd", "local", "--dry-run", f"--config={tmp_path}/config"]
    subprocess.run(command, env={"KUBEADM_INIT_DRYRUN_DIR": str(tmp_path)}, check=True, capture_output=True)

    probe = yaml.safe_load(next(tmp_path.rglob("etcd.yaml")).read_text())["spec"]["containers"][0]["startupProbe"]
    assert probe["failureThreshold"] * probe["periodSeconds"] == 600


def test_a_feature_gate_that_the_joiners_kubeadm_lacks_is_named(kubeadm):
    cluster = {"apiVersion": "kubeadm.k8s.io/v1beta4", "kind": config.CLUSTER, "featureGates": {"Gone": True}}
    target = Target("https://127.0.0.1:1", "", "", cluster, [], [], [], 0, {}, "etcd", [])
    examination = Kubeadm().examination(Candidate("control_plane", "n2", "", Secrets("", "", [])), target)
    examination._facts["address"] = "192.0.2.1"
    [problem] = examination._images()
    assert "kubeadm-config" in problem
    assert "Gone is not a valid feature name" in problem
