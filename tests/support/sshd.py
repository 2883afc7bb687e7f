"""A real sshd on loopback, which counts its callers and can go silent. It needs root, and changes nothing of ours."""

import os
import signal
import socketserver
import subprocess
import threading
from contextlib import suppress

from tests.support.programs import conda_packages

USER = "guest"
# As root, sshd would need an account and a folder of its own. So it is an ordinary user, known only to itself.
_AS_USER = 'mount --bind "$0" /etc/passwd && exec unshare --map-user=1000 --map-group=1000 "$@"'


def openssh_programs():
    """Newer than Debian 12's: since 9.6, the jump host is part of a ControlPath's %C."""
    return conda_packages("openssh-10", "openssh=10") / "bin"


def new_key(path):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    return path


class Sshd(socketserver.TCPServer):
    """`key` is both its own, and the one that lets USER in."""

    def __init__(self, key):
        super().__init__(("127.0.0.1", 0), None)
        self.port, self.calls = self.server_address[1], []
        passwd = key.with_name(f"passwd-{self.port}")
        passwd.write_text(f"{USER}:*:1000:1000::{key.parent}:/bin/sh\n")
        options = (f"-oHostKey={key}", f"-oAuthorizedKeysFile={key}.pub", "-oStrictModes=no")
        sshd = (openssh_programs() / "sshd", "-i", "-e", "-f", "/dev/null", *options)
        self._argv = ["unshare", "--mount", "sh", "-c", _AS_USER, passwd, *sshd]
        threading.Thread(target=self.serve_forever, args=(0.05,)).start()

    def process_request(self, request, _address):
        with request:
            self.calls.append(subprocess.Popen(self._argv, stdin=request, stdout=request, process_group=0))

    def go_silent(self):
        """Its connections stay open."""
        self._signal(signal.SIGSTOP)

    def server_close(self):
        self.shutdown()
        self._signal(signal.SIGKILL)
        for call in self.calls:
            call.wait()
        super().server_close()

    def _signal(self, number):
        for call in self.calls:
            with suppress(ProcessLookupError):
                os.killpg(call.pid, number)
