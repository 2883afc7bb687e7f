"""The machines of one cluster's life, and what its people keep on them."""

import secrets
import subprocess

import yaml

from tests.scenarios.rig import balancer, bare, observe, releases, workloads
from tests.scenarios.rig.controller import NUMBERS, Controller
from tests.soak.state import CONTROL_PLANES, HOSTS
from tests.support.programs import KUBERNETES_VERSION

OWN_FILE, OWN_TOKEN = "/etc/kubernetes/notes.txt", "own123"
BACK_OFF = 400  # The kubelet waits up to five minutes before it starts a container that has crashed.
_API_SERVER = "/etc/kubernetes/manifests/kube-apiserver.yaml"
_CLIENT = 21
_TIMEOUTS = {"cleanjoin_step_timeout": 60, "cleanjoin_tasks_timeout": 60}


class Site:
    def __init__(self, lab, collections, folder):
        self.lab, self.folder, self._collections = lab, folder, collections
        self.hosts = {name: lab.host(NUMBERS[name]) for name in HOSTS}
        self.written = set()  # The acknowledged writes that the cluster must have.
        self.backup, self.backup_began = None, 0
        self.half_joined = ()  # Bare kubeadm has failed on these, and they are not yet cleaned up.
        lab.down()
        [self.client] = lab.up(_CLIENT)
        balancer.start(self.client, **{name: self.hosts[name] for name in CONTROL_PLANES})
        self.endpoint = f"{self.client.address}:6443"
        (folder / "backups").mkdir(parents=True)
        for name in HOSTS:
            self.reimage(name, releases.EARLIER)

    def controller(self, round_name, state, names):
        (folder := self.folder / round_name).mkdir()
        made = Controller(self.lab, self._collections, folder)
        made.inventory(*(it for it in HOSTS if it in names))
        made.time_limit = 1800
        config = made.write("kubeadm.yaml", yaml.safe_dump_all(state.documents(self.lab, self.endpoint)))
        made.variables = {
            **_TIMEOUTS,
            "cleanjoin_kubeadm_config": config,
            "cleanjoin_install_tasks": str(folder / made.write("install.yml", releases.INSTALL_TASKS)),
            "cleanjoin_backup_passphrase": "six or more random words",
        }
        return made

    def reimage(self, name, version):
        host = self.hosts[name]
        bare.reimage(self.lab, host, in_memory=True)
        host.write(OWN_FILE, "mine\n")
        host.install_network_plugin()
        for release in (releases.EARLIER, KUBERNETES_VERSION):
            releases.offer(self.lab, release, *(([host], []) if name in CONTROL_PLANES else ([], [host])))
        self.install(name, version)

    def install(self, name, version):
        """Hosts come with their programs. That is not the collection's job."""
        script = "for it in *; do cmp -s $it /usr/bin/$it || install $it /usr/bin; done"
        self.hosts[name].sh(f"cd /opt/releases/{version}; {script}")

    def control_planes(self):
        """The running hosts that are set up as one, and so must serve."""
        hosts = (self.hosts[name] for name in CONTROL_PLANES if name not in self.half_joined)
        return [it for it in hosts if not it.run("test", "-e", _API_SERVER, check=False).returncode]

    def serving(self):
        return next(filter(observe.is_ready, self.control_planes()), None)

    def witness(self):
        """A control plane that serves. None only if there is no cluster."""
        return observe.until("an API server", self.serving, BACK_OFF) if self.control_planes() else None

    def kubectl(self, *arguments, **options):
        return observe.kubectl(self.witness(), *arguments, **options)

    def identities(self):
        """By host, the UID of its Node and the ID of its member. Empty if there is no cluster."""
        if not (witness := self.witness()):
            return {}
        nodes, members = observe.nodes(witness), observe.members(witness)
        found = {
            name: (
                nodes.get(host.name, {}).get("metadata", {}).get("uid"),
                next((key for key, (_, url, _) in members.items() if f"//{host.address}:" in url), None),
            )
            for name, host in self.hosts.items()
        }
        return {name: identity for name, identity in found.items() if any(identity)}

    def move_in(self):
        """People begin to use a new cluster."""
        witness = self.witness()
        bare.make_an_admin(self.client, witness)
        witness.run("kubeadm", "token", "create", f"{OWN_TOKEN}.{secrets.token_hex(8)}", "--ttl=0")
        anywhere = [{"key": "node-role.kubernetes.io/control-plane", "operator": "Exists"}]
        workloads.deploy(witness, replicas=2, at_least=1, tolerations=anywhere)
        workloads.run_an_agent_everywhere(witness)
        self.written = set()

    def save_logs(self, prefix=""):
        for name, host in self.hosts.items():
            host.sh("journalctl > /run/journal.txt; ctr -n k8s.io tasks list > /run/tasks.txt", check=False)
            paths = "/run/*.txt /var/log/pods /etc/kubernetes/manifests /var/lib/cleanjoin/*/{journal.json,logs}"
            with open(self.folder / f"{prefix}{name}.tar", "wb") as archive:
                subprocess.run(host.argv("bash", "-c", f"tar -c {paths}"), stdout=archive, stderr=subprocess.DEVNULL)
