"""Watch for credentials where none may be."""

import contextlib
import re
import threading
from pathlib import Path

# A private key in PEM form, or as a kubeconfig encodes it.
_KEY = re.compile(r"PRIVATE KEY|LS0tLS1CRUdJTiBSU0EgUFJJVkFURS|LS0tLS1CRUdJTiBFQyBQUklWQVRF")
# A verify task that keeps kubeadm's input, so that a test knows the very values to look for.
REMEMBER = {"ansible.builtin.shell": "cat /run/cleanjoin/*/* > /tmp/credentials", "no_log": True}
# Without skipped hosts a task's header waits for the first result, and then has the evaluated arguments.
SHOW_ARGUMENTS = {"ANSIBLE_DISPLAY_ARGS_TO_STDOUT": "1", "ANSIBLE_DISPLAY_SKIPPED_HOSTS": "0"}


def remembered(hosts):
    text = "".join(host.run("cat", "/tmp/credentials").stdout for host in hosts)
    return set(re.findall(r'"token": "\w{6}\.(\w{16})"', text) + re.findall(r'"certificateKey": "(\w{64})"', text))


def found_in(text, credentials):
    return [credential for credential in credentials if credential in text] + _KEY.findall(text)


@contextlib.contextmanager
def command_lines():
    """Yields a set that fills with this machine's process list, which takes in the controller and every host."""
    seen, done = set(), threading.Event()

    def watch():
        while not done.wait(0.1):
            for path in Path("/proc").glob("[0-9]*/cmdline"):
                with contextlib.suppress(OSError):
                    line = path.read_bytes().replace(b"\0", b" ").decode(errors="replace")
                    if re.search("kube|ansible|ssh|python", line):
                        seen.add(line)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield seen
    finally:
        done.set()
        watcher.join()
