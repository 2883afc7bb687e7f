"""The examples of the manual and of the modules. Only names, addresses and what the lab needs are put in."""

import importlib
import json
import os
import re
import shlex
import subprocess
import sys

import pytest
import yaml

from tests.reference import MODULES
from tests.scenarios.rig import bare, firmware, observe
from tests.scenarios.rig.controller import ansible_programs, galaxy
from tests.support import manual
from tests.support.programs import CHECKOUT

pytestmark = pytest.mark.exhaustive

START_LEARNER = """
    kubeadm init phase certs etcd-peer --kubernetes-version=$(kubeadm version -oshort)
    cd /etc/kubernetes/pki/etcd
    systemd-run --same-dir etcd --name=cp4 --data-dir=/tmp/etcd --initial-cluster-state=existing \\
        --initial-cluster={cluster} --{{listen,initial-advertise}}-peer-urls=https://{address}:2380 \\
        --{{listen,advertise}}-client-urls=https://{address}:2379 --{{,peer-}}trusted-ca-file=ca.crt \\
        --{{,peer-}}cert-file=peer.crt --{{,peer-}}key-file=peer.key
"""


def test_the_manuals_playbooks(lab, controller, tmp_path):
    hosts = first, second, *_ = bare.blank_hosts(lab, 1, 2, 3, 11)
    for host in hosts:
        host.sh(f"echo {first.address} k8s.example.com >> /etc/hosts")
    names = dict(zip(("cp1", "cp2", "cp3", "w1"), hosts, strict=True))
    controller.inventory(*names, **{name: {"ansible_host": host.address} for name, host in names.items()})
    logins = "".join((tmp_path / "hosts.ini").read_text().partition("[all:vars]")[1:])
    controller.write("hosts.ini", manual.example("# hosts.ini") + logins)
    documents = bare.documents()
    documents["ClusterConfiguration"] |= yaml.safe_load(manual.example("# kubeadm.yaml"))
    controller.write("kubeadm.yaml", yaml.safe_dump_all(documents.values()))
    controller.variables, controller.collections = {}, tmp_path
    [install] = manual.commands("ansible-galaxy collection ")
    galaxy(*install.replace("./path/to/the/clone", str(CHECKOUT)).split()[2:], cwd=tmp_path)
    lines = (shlex.split(line, comments=True)[3:] for line in manual.commands("ansible-playbook -i hosts.ini "))
    unrun = [(playbook.removeprefix("cleanjoin.k8s."), arguments) for playbook, *arguments in lines]

    def run(playbook):
        """Its first line that is left. The README's come first."""
        return controller.play(playbook, *unrun.pop([name for name, _ in unrun].index(playbook))[1])

    run("preflight").expect(**dict.fromkeys(names, "unchanged"))
    run("cluster").expect(**dict.fromkeys(names, "committed"))
    for name, example in {"w1": "# group_vars/gpu.yml", "cp1": "# host_vars/cp1.yml"}.items():
        given = yaml.safe_load(manual.example(example))
        controller.write(f"host_vars/{name}.json", {"ansible_host": names[name].address, **given})
    assert "gpu" in run("cluster").report["w1"]["planned"]
    run("cluster").expect(cp1="committed", cp2="unchanged", cp3="unchanged", w1="committed")
    for _ in ("with cleanjoin_in_use", "without"):
        run("recover").expect(**dict.fromkeys(names, "unchanged"))
    run("audit").expect_faults()
    dest = tmp_path / "backups"
    dest.mkdir()
    (tmp_path / "backup.yml").write_text(manual.example("# backup.yml").replace("/srv/backups", str(dest)))
    controller.environment["ANSIBLE_VAULT_PASSWORD_FILE"] = controller.write("password", "open sesame")
    encrypt = [ansible_programs() / "ansible-vault", "encrypt", "--vault-password-file=password", "backup.yml"]
    subprocess.run(encrypt, cwd=tmp_path, input="", capture_output=True, check=True)
    copy = run("backup").expect(cp1="committed", cp2="unchanged", cp3="unchanged").backup["copy"]
    os.rename(copy, dest / "cluster-1a2b3c4d-20261230T030000Z.tar.age")
    (tmp_path / "restore.yml").write_text(manual.example("# restore.yml").replace("/srv/backups", str(dest)))
    run("restore").expect(**dict.fromkeys(names, "committed"))
    run("renew_certificates").expect(cp1="committed", cp2="committed", cp3="committed", w1="unchanged")
    documents["ClusterConfiguration"]["scheduler"] = {"extraArgs": [{"name": "v", "value": "1"}]}
    controller.write("kubeadm.yaml", yaml.safe_dump_all(documents.values()))
    assert "+--v: 1" in run("reconfigure").expect(**dict.fromkeys(names, "unchanged")).output
    run("reconfigure").expect(cp1="committed", cp2="committed", cp3="committed", w1="unchanged")
    for _ in ("with --check", "without"):  # test_upgrade.py has a cluster that is older.
        assert "not as kubeadm would write it" in run("upgrade").report["cp1"]["cause"]  # It is given no patches.
    with firmware.booting(names["w1"]):
        run("maintain").expect(w1="committed")
    run("reconcile").expect(cp1="unchanged", cp2="unchanged", cp3="unchanged")
    run("replace").expect(cp1="unchanged")
    run("remove").expect(cp3="committed")
    assert "nothing is wiped" in run("remove").expect(cp3="unchanged").report["cp3"]["warnings"][0]
    second.off()
    run("restore_quorum").expect(cp1="committed")
    observe.until("the API server", lambda: observe.is_ready(first))
    run("cleanup").expect(cp2="reverted")

    assert (observe.voters(first), sorted(observe.nodes(first))) == (["n1"], ["n1", "n11"])
    run("teardown").expect(**dict.fromkeys(names, "unchanged"))
    run("teardown").expect(cp1="committed", cp2="residue", cp3="unchanged", w1="committed")
    assert unrun == []


def test_the_roles_in_ones_own_playbook(lab, controller):
    first, second, worker = bare.blank_hosts(lab, 1, 2, 11)
    controller.inventory("cp1", "cp2", "w1")
    (controller.folder / "host_vars/w1.json").unlink()
    for name in ("kubernetes.yml", "host_vars/w1.yml", "disks.yml"):
        controller.write(name, manual.example(f"# {name}"))
    [command] = manual.commands("ansible-playbook kubernetes.yml")

    def newcomers():
        run = controller.play(*command.replace("-i hosts.ini", "").split()[1:])
        return run.status == 0, re.findall(r"(\S+) is new", run.output.replace('"', ""))

    assert newcomers() == (False, ["n1", "n2"])
    assert (observe.voters(second), sorted(observe.nodes(first))) == (["n1", "n2"], ["n1", "n2"])
    assert observe.cluster_state(first)["our keys"] == []

    worker.run("mkdir", "/srv/data")
    assert newcomers() == (True, ["storage-1"])
    assert sorted(observe.nodes(first)) == ["n1", "n2", "storage-1"]


def test_the_modules_examples(lab, controller, tmp_path):
    [first], (learner, plain) = bare.cluster(lab, 1), lab.up(4, 11)
    controller.inventory("cp1", "w1")
    controller.write(
        "host_vars/localhost.json", {"ansible_python_interpreter": sys.executable, "ansible_become": False}
    )
    unrun = {}
    for name in MODULES:
        module = importlib.import_module(f"ansible_collections.cleanjoin.k8s.plugins.modules.{name}")
        unrun |= {task["name"]: json.dumps(task) for task in yaml.safe_load(module.EXAMPLES)}

    def run(*beginnings, on="cp1", instead=("192.0.2.", "10.77.0.")):
        tasks = [unrun.pop(name) for it in beginnings for name in [*unrun] if name.startswith(it)]
        tasks = [json.loads(task.replace(*instead).replace("192.0.2.", "10.77.0.")) for task in tasks]
        done = controller.play(controller.write("example.yml", [{"hosts": on, "become": True, "tasks": tasks}]))
        assert done.status == 0, done.output

    def text_of(path):
        return first.run("cat", f"/etc/kubernetes/{path}").stdout

    def add_node():
        node = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "worker-3"}}
        observe.kubectl(first, "create", "--filename=-", input=json.dumps(node))
        return observe.nodes(first)["worker-3"]["metadata"]["uid"]

    add_again = {name: task for name, task in unrun.items() if name.startswith("Add cp4")}
    run("Add cp4", "Remove the unnamed")
    assert observe.voters(first) == ["n1"]

    unrun |= add_again
    run("Add cp4")
    for name in ("ca.crt", "ca.key"):
        learner.write(f"/etc/kubernetes/pki/etcd/{name}", text_of(f"pki/etcd/{name}"))
    cluster = f"n1=https://{first.address}:2380,cp4=https://{learner.address}:2380"
    learner.sh(START_LEARNER.format(cluster=cluster, address=learner.address))
    run("Promote", "Look at the etcd", "Go on only")
    assert observe.voters(first) == ["cp4", "n1"]

    (tmp_path / "pki").mkdir()
    for ours, its in {"ca.crt": "ca.crt", "admin.crt": "peer.crt", "admin.key": "peer.key"}.items():
        controller.write(f"pki/{ours}", text_of(f"pki/etcd/{its}"))
    run("Save a snapshot", "Save one")
    assert first.run("etcdutl", "snapshot", "status", "/var/backups/etcd.db").stdout
    assert (tmp_path / "etcd.db").stat().st_size
    run("Remove a member", instead=("8e9e05c52164694d", observe.member_id(first, "cp4")))
    assert observe.voters(first) == ["n1"]

    plain.run("systemctl", "start", "etcd")
    run("Look at a cluster", on="w1")

    kubeconfig = controller.write("config", text_of("admin.conf").replace("kubernetes-admin@kubernetes", "production"))
    for beginning in ("Delete a dead", "Delete exactly", "Delete a Node"):
        uid = ("0b6f3c1e-7a52-4d0c-9d53-2f1c8e6a4b77", add_node())
        run(beginning, instead=("~/.kube/config", kubeconfig) if beginning == "Delete a Node" else uid)
        assert [*observe.nodes(first)] == ["n1"]
    assert unrun == {}


def test_the_labs_examples(tmp_path):
    def run(*argv, cwd):
        environment = {**os.environ, "PYTHONPATH": str(CHECKOUT), "PATH": f"{sys.prefix}/bin:{os.environ['PATH']}"}
        done = subprocess.run(argv, cwd=cwd, env=environment, input="", capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert "   control-plane   " in run("bash", "-ec", manual.example("tests/run lab up"), cwd=CHECKOUT)
    imports = "from pathlib import Path\nfrom tests.lab import Lab\n"
    assert run(sys.executable, "-c", imports + manual.example("with Lab()"), cwd=tmp_path).count('"pong"') == 2
