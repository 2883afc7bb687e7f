"""Other container runtimes, in place of a blank host's containerd 1.7."""

import json
import shutil

from tests.lab.images import tags
from tests.support.debian_programs import containerd_2_programs, cri_o_companions
from tests.support.programs import given_programs

_CRI_O_CONFIG = f"""
[crio.runtime]
default_runtime = "runc"
cgroup_manager = "cgroupfs"
[crio.runtime.runtimes.runc]
runtime_root = "/run/runc"
monitor_path = "/usr/bin/conmon"
monitor_cgroup = "pod"
[crio.image]
pause_image = "{tags()["pause"]}"
pause_command = ""
[crio.network]
plugin_dirs = ["/usr/lib/cni"]
"""
_STORAGE = """
[storage]
driver = "overlay"
runroot = "/run/containers/storage"
graphroot = "/var/lib/containers/storage"
"""
_CRI_O_UNIT = """
[Service]
Type=notify
# Otherwise it lowers OOM scores, which nothing on a host may do.
Environment=_CRIO_ROOTLESS=1
ExecStart=/usr/bin/crio
"""
_MOVE_TO_CRI_O = """
ldconfig
# overlayfs cannot keep its changes on overlayfs.
mount --mkdir -t tmpfs tmpfs /var/lib/containers
for image; do
    ctr -n k8s.io images export /run/image.tar $image
    skopeo copy --quiet docker-archive:/run/image.tar containers-storage:$image
    rm /run/image.tar
done
systemctl disable --now containerd
systemctl daemon-reload
systemctl start crio
"""


class Containerd2:
    version = "containerd://2."

    def __init__(self):
        self._programs = containerd_2_programs()

    def install(self, host):
        host.run("systemctl", "stop", "containerd")
        shutil.copytree(self._programs, host.outside("/usr/bin"), dirs_exist_ok=True)
        host.run("systemctl", "start", "containerd")

    def containers(self, host):
        return host.run("ctr", "-n", "k8s.io", "containers", "list", "-q").stdout.split()


class CriO:
    """Until the host's next boot."""

    version = "cri-o://"

    def __init__(self):
        self._programs = given_programs("cri-o", "bin/crio", "bin/pinns") / "bin"
        self._companions = cri_o_companions()

    def install(self, host):
        shutil.copytree(self._companions, host.outside("/"), symlinks=True, dirs_exist_ok=True)
        for program in ("crio", "pinns"):
            shutil.copy(self._programs / program, host.outside("/usr/bin"))
        host.write("/etc/crio/crio.conf.d/10-lab.conf", _CRI_O_CONFIG)
        host.write("/etc/systemd/system/crio.service", _CRI_O_UNIT)
        host.write("/etc/containers/policy.json", json.dumps({"default": [{"type": "insecureAcceptAnything"}]}))
        host.write("/etc/containers/storage.conf", _STORAGE)
        host.run("bash", "-ec", _MOVE_TO_CRI_O, "-", *tags().values())

    def containers(self, host):
        """Sandboxes too."""
        stored = host.run("cat", "/var/lib/containers/storage/overlay-containers/containers.json", check=False).stdout
        return [container["names"][0] for container in json.loads(stored or "[]")]
