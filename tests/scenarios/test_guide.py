"""docs/guide.md, from its first file to its last command. Only addresses, images and what the lab needs are put in."""

import json
import re
import textwrap

import pytest
import yaml

from tests.lab import KUBEADM_CONFIG
from tests.scenarios.rig import newcomer, observe, repositories
from tests.scenarios.rig.real_node import addons, kube_vip
from tests.support import manual
from tests.support.programs import CHECKOUT, KUBERNETES_VERSION

pytestmark = pytest.mark.exhaustive

FILES = ("ansible.cfg", "hosts.ini", "kubeadm.yaml", "group_vars/all.yml", "prepare.yml", "kube-vip.yaml.j2")
NAMES = ("cp1", "cp2", "cp3", "w1")
FLANNEL = "https://github.com/flannel-io/flannel/releases/latest/download/kube-flannel.yml"
ACCOUNT = """
    journalctl --unit=kubelet --unit=containerd --no-pager --output=cat | grep -E '^E|level=error' | tail -n 12
    tail -n 12 /var/log/pods/{kube-system_kube-vip,kube-system_kube-proxy,kube-flannel,default}*/*/*.log
"""


def example(beginning):
    text = manual.example(beginning)
    for theirs, ours in {
        "192.0.2.": "10.77.0.",
        "REPOSITORY": repositories.KUBERNETES,
        "REGISTRY": "lab.test",
        "nginx:stable": newcomer.WEB_IMAGE,
        "./path/to/the/clone": str(CHECKOUT),
        FLANNEL: str(newcomer.flannel_manifest()),
    }.items():
        text = text.replace(theirs, ours)
    return text


def write_files(lab, folder):
    files = {name: example(f"# mycluster/{name}") for name in FILES}

    (folder / "group_vars").mkdir(parents=True)
    logins = lab.write_inventory(folder / "hosts.ini", {}, {}).read_text().splitlines()
    files["hosts.ini"] += "\n".join(["[all:vars]", *(it for it in logins if it.startswith("ansible_ssh_"))])

    documents = {it["kind"]: it for it in yaml.safe_load_all(KUBEADM_CONFIG.read_text())}
    addons.enable(documents)
    documents["ClusterConfiguration"] |= yaml.safe_load(files["kubeadm.yaml"])
    files["kubeadm.yaml"] = yaml.safe_dump_all(documents.values())

    # All of the lab's settings for containerd, but for the folder of the network plugins. Its kubelets use cgroupfs.
    files["prepare.yml"] = files["prepare.yml"].replace("SystemdCgroup = true", "SystemdCgroup = false")
    settings = (KUBEADM_CONFIG.parent / "files/etc/containerd/config.toml").read_text()
    settings = re.sub(r".*\.cni\]\n.*\n", "", settings)
    files["prepare.yml"] = re.sub(
        r"( +)version = 2\n", lambda it: textwrap.indent(settings, it[1]), files["prepare.yml"]
    )

    for name, text in files.items():
        (folder / name).write_text(text)


def outcomes(output):
    [table] = re.findall(r"(?ms)^HOST +OUTCOME\n(.*?)\n(?:\n|ok: |changed: )", output)
    rows = (re.split(" {2,}", row) for row in table.splitlines())
    return {name: outcome for names, outcome in rows for name in names.split(", ")}


def changed(output):
    return re.findall(r"(?m)^(\w+) +: ok=\d+ +changed=[1-9]", output)


@pytest.fixture
def hosts(lab):
    archives = newcomer.archives(yaml.safe_load(example("# mycluster/group_vars/all.yml"))["kube_vip_image"])
    packages = repositories.build()
    hosts = lab.up(1, 2, 3, 11)
    for host in hosts:
        newcomer.strip(host)
        for archive in archives:
            host.import_image(archive)
    with repositories.serving(lab, packages):
        yield hosts
    for host in filter(lambda it: it.is_running(), hosts):  # pytest shows this after a failure.
        print(f"--- {host.name}", host.sh(ACCOUNT, check=False).stdout, sep="\n")


def test_the_guide_leads_from_bare_hosts_to_a_deployment_that_answers(lab, hosts, tmp_path):
    *control_planes, worker = hosts
    write_files(lab, tmp_path / "mycluster")
    shell = newcomer.Shell(lab, tmp_path, tmp_path / "mycluster")

    def objects(*arguments):
        return json.loads(shell.run(f"kubectl get {' '.join(arguments)} -ojson 2>/dev/null"))["items"]

    # Steps 1 to 3
    install, prepare, preflight, cluster = example(
        "ansible-galaxy collection install ./path/to/the/clone\nansible-playbook prepare.yml"
    ).splitlines()
    shell.run(install)
    settings = shell.run("ansible-config dump --only-changed --type all")
    assert re.search(r"FORKS\(.*ansible.cfg\) = 20", settings), settings
    assert re.search(r"(?m)^pipelining\(.*ansible.cfg\) = True", settings), settings

    shell.run(prepare)
    for host in hosts:
        assert host.run("kubeadm", "version", "-oshort").stdout == f"v{KUBERNETES_VERSION}\n"
        assert host.run("apt-mark", "showhold").stdout.split() == ["kubeadm", "kubectl", "kubelet"]
        assert host.run("systemctl", "is-enabled", "kubelet").stdout == "enabled\n"
        assert host.run("sysctl", "-n", "net.ipv4.ip_forward").stdout == "1\n"
        assert host.run("tail", "-n1", "/etc/fstab").stdout.startswith("#/swap.img")
        calls = host.run("cat", newcomer.KERNEL_CALLS).stdout.splitlines()
        assert {"modprobe br_netfilter", "swapoff -a"} <= set(calls)

    assert outcomes(shell.run(preflight)) == dict.fromkeys(NAMES, "unchanged")
    assert outcomes(shell.run(cluster)) == dict.fromkeys(NAMES, "committed")
    assert observe.voters(control_planes[0]) == ["n1", "n2", "n3"]
    addons.settle_coredns_on(control_planes[1])

    # Step 4. A reader does not type the last line within a moment of the one before.
    *lines, call = example("export KUBECONFIG=$PWD/admin.conf").splitlines()
    for line in lines:
        shell.run(line)
    server = shell.run("kubectl config view --minify -ojsonpath={..server}")
    assert server == f"https://{kube_vip.ADDRESS}:6443"
    pods = {it["metadata"]["name"]: it for it in objects("pods", "--selector=app=web")}
    assert [(it["status"]["phase"], it["spec"]["nodeName"]) for it in pods.values()] == [("Running", worker.name)] * 2
    assert all(it["status"]["podIP"].startswith("10.244.") for it in pods.values())

    def require_answers(line):
        """Each Pod answers with its name."""
        unheard = set(pods)

        def have_answered():
            unheard.discard((shell.run(line, check=False) or "").strip())
            return not unheard

        observe.until(f"both Pods to answer: {line}", have_answered)

    require_answers(call)
    require_answers("kubectl exec deployment/web -- wget -T 3 -qO- http://web.default.svc.cluster.local.")

    # Step 5
    assert changed(shell.run(example("ansible-playbook prepare.yml\n"))) == ["cp1"]

    def kubeconfigs_of_kube_vip():
        pods = observe.objects(control_planes[0], "pods", "--field-selector=status.phase=Running")
        specs = [it["spec"] for it in pods if it["metadata"]["name"].startswith("kube-vip-")]
        return [it["volumes"][0]["hostPath"]["path"] for it in specs]

    observe.until("kube-vip with admin.conf", lambda: kubeconfigs_of_kube_vip() == ["/etc/kubernetes/admin.conf"] * 3)
    require_answers(call)

    # The address outlives the host that has it.
    [holder] = observe.until("a holder", lambda: found if len(found := kube_vip.holders(*hosts)) == 1 else None)
    holder.off()
    require_answers(f"timeout 10 {call}")
