"""Processes that run only when they are told to, on a clock that moves only when all of them sleep."""

import math
import time

from greenlet import GreenletExit, getcurrent, greenlet

# Polling more often would only repeat the same looks.
_SHORTEST_SLEEP = 2.5


class Process(greenlet):
    def __init__(self, scheduler, work, machine, run):
        super().__init__(work, parent=scheduler.main)
        self.machine, self.owner = machine, run
        self.wakes_at = 0
        self.awaits = None
        self.is_killed = False
        self.is_detached = False  # It runs on, though its run has taken it for failed.
        # Its requests that change something are counted, so that one of them can be picked for trouble.
        self.writes = 0
        self.stalls_at = None
        self.is_late_from, self.is_late_by, self.held_back = math.inf, 0, []

    def is_due(self, now):
        return self.wakes_at <= now and not (self.awaits is not None and not self.awaits.dead)


class Scheduler:
    """Also stands in for the `time` module."""

    def __init__(self, on_switch, on_tick):
        self.now = 1_000_000.0
        self.processes = []
        self.main = getcurrent()
        self._on_switch, self._on_tick = on_switch, on_tick

    @property
    def current(self):
        return getcurrent()

    def start(self, work, machine, run):
        self.processes.append(Process(self, work, machine, run))
        return self.processes[-1]

    def pause(self, seconds=0, awaits=None):
        """Anything may happen before this returns."""
        process = self.current
        if process.is_killed:
            raise GreenletExit
        process.wakes_at, process.awaits = self.now + seconds, awaits
        self.main.switch()

    def kill(self, process):
        process.is_killed = True
        self._on_switch(process.machine)
        process.throw()

    def step(self, choice=0):
        """Lets one process go on to its next request. False if there is none."""
        self.processes = [process for process in self.processes if not process.dead]
        due = [process for process in self.processes if process.is_due(self.now)]
        if due:
            process = due[choice % len(due)]
            self._on_switch(process.machine)
            process.switch()
        elif self.processes:
            self.advance_to(min(process.wakes_at for process in self.processes if process.wakes_at > self.now))
        return bool(self.processes)

    def advance_to(self, moment):
        self.now = moment
        self._on_tick()

    def time(self):
        return self.now

    monotonic = time

    def sleep(self, seconds):
        self.pause(max(seconds, _SHORTEST_SLEEP))

    def gmtime(self, seconds=None):
        return time.gmtime(seconds or self.now)

    def strftime(self, pattern, moment):
        return time.strftime(pattern, moment)
