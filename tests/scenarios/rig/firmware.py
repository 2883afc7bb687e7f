"""A host of the lab that reboots itself only stops. This starts it again, as its firmware would."""

import contextlib
import threading


@contextlib.contextmanager
def booting(*hosts, before=lambda host: None):
    """Yields the names of those that it has booted, in order."""
    booted, done = [], threading.Event()

    def watch():
        while not done.wait(0.5):
            for host in (it for it in hosts if not it.is_running()):
                before(host)
                host.boot()
                booted.append(host.name)

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield booted
    finally:
        done.set()
        thread.join()
