"""A host of the lab that reboots itself only stops. This starts it again, as its firmware would."""

import contextlib
import threading

POWER = threading.Lock()  # Whoever holds it can keep a host off.


@contextlib.contextmanager
def booting(*hosts):
    """Yields the names of those that it has booted, in order."""
    for host in hosts:  # systemd would wait 90 s for the runtime's shims, as on a real host.
        host.write("/etc/systemd/system.conf.d/lab.conf", "[Manager]\nDefaultTimeoutStopSec=10\n")
        host.run("systemctl", "daemon-reexec")
    booted, done = [], threading.Event()

    def watch():
        while not done.wait(0.5):
            with POWER:
                for host in (it for it in hosts if not it.is_running()):
                    host.boot()
                    booted.append(host.name)

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield booted
    finally:
        done.set()
        thread.join()
