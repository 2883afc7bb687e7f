"""Labels and taints through the real ansible-playbook, on the model's hosts."""

import json
import re

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Failure

from tests.model import faults
from tests.model.world import kube
from tests.model.world.by_ansible import AnsibleRun
from tests.model.world.world import World
from tests.scenarios.rig.controller import NEWEST, OLDEST, ansible_programs

CLUSTER = {"apiVersion": "kubeadm.k8s.io/v1beta4", "kind": "ClusterConfiguration", "controlPlaneEndpoint": "lb:6443"}
LABELS = {"a": "1e3", "b": "True", "c": "", "d": "None", "e": "010"}  # Older releases would evaluate these.


def deny_the_workers(api, path, body, replace=kube.Api.replace):
    if path.endswith("w1"):
        raise Failure("A policy denies it.")
    return replace(api, path, body)


@pytest.mark.exhaustive
@pytest.mark.parametrize(("version", "native"), [(OLDEST, "0"), (OLDEST, "1"), (NEWEST, "0")])
def test_a_run_joins_one_host_and_labels_another(ansible, tmp_path, monkeypatch, version, native):
    def play(*options, before=(), **variables):
        def start(inventory):
            inventory["kube_node"]["hosts"]["cp2"] = {}
            arguments = ("cleanjoin.k8s.cluster", "-e@vars.json", *options)
            done = ansible(inventory, (), *arguments, programs=ansible_programs(version))
            assert (tmp_path / "report.json").exists(), done.stdout[-4000:] + done.stderr
            return done, json.loads((tmp_path / "report.json").read_text())["hosts"]

        (tmp_path / "report.json").unlink(missing_ok=True)
        given = {"hosts": "cp1,cp2,w1", "report": "report.json", "kubeadm_config": [CLUSTER], **variables}
        (tmp_path / "vars.json").write_text(json.dumps({f"cleanjoin_{name}": it for name, it in given.items()}))
        run = AnsibleRun(world, "cluster", [world.machines[it] for it in ("cp1", "cp2", "w1")], start)
        run.before.update(before)
        world.finish()
        return run

    if native == "1":
        monkeypatch.setenv("ANSIBLE_JINJA2_NATIVE", native)
    with World(1) as world:
        run = play("--check", node_taints=["gpu:NoExecute"])
        assert all("gpu:NoExecute, which evicts" in it["planned"] for it in run.report.values()), run.output[-4000:]
        assert world.machines["cp1"].node["spec"]["taints"] == []

        run = play(node_labels=LABELS)
        assert [it["outcome"] for it in run.report.values()] == ["committed"] * 3, run.output[-4000:]
        assert all(LABELS.items() <= it.node["metadata"]["labels"].items() for it in run.machines)
        assert [name for name, it in run.report.items() if "cleanjoin_node_taints" in str(it["warnings"])] == ["cp2"]

        run = play(before={"set_labels": lambda _: faults.FAILED}, node_labels=[])
        assert (run.steps.count("set_labels"), run.report["w1"]["done"][0]) == (2, "removed the label a")

        with monkeypatch.context() as patch:
            patch.setattr(kube.Api, "replace", deny_the_workers)
            run = play(node_labels=LABELS)
        assert [it["outcome"] for it in run.report.values()] == ["committed", "committed", "refused"]
        assert re.findall(r"fatal: \[(\w+)", run.output) == ["w1"]

        run = play(node_labels={"a": "not valid"})
        assert [it["outcome"] for it in run.report.values()] == ["refused"] * 3
        assert set(run.steps) == {"survey"}
