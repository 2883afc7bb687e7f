"""Wait for a state, for so long that only one that never comes fails its test."""

import time


def until(what, look, seconds=60, interval=0.1):
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}"
        time.sleep(interval)
    return found
