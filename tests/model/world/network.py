"""What becomes of a request that changes something."""

import contextlib

from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Failure, Pending

LONG_STALL = 100  # for longer than any lease


class Network:
    def __init__(self, clock):
        self._clock = clock
        self.lost_replies = 0  # of the next so many requests
        self._in_flight = []

    def send(self, apply, late=None):
        """`late` is the queue for a request that times out and is applied later. False means that it never is."""

        def apply_unheard():
            with contextlib.suppress(Failure):
                apply()

        process = self._clock.current
        process.writes += 1
        if process.stalls_at == process.writes:
            self._clock.pause(LONG_STALL)
        self._in_flight = [(count - 1, request) for count, request in self._in_flight]
        self.deliver()
        if process.writes >= process.is_late_from and late is not False:
            (process.held_back if late is None else late).append(apply_unheard)
            raise Pending("request timed out")
        if self.lost_replies:
            self.lost_replies -= 1
            apply_unheard()
            raise Pending("the connection was closed with no reply")
        return apply()

    def release(self, requests, after):
        """They arrive once so many other requests have."""
        self._in_flight += [(after, request) for request in requests]

    def deliver(self, *, everything=False):
        due = [request for count, request in self._in_flight if everything or count <= 0]
        self._in_flight = [(count, request) for count, request in self._in_flight if request not in due]
        for request in due:
            request()
