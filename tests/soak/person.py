"""The person at the controller, who starts a job, and afterwards does no more than `recover` and the reports say."""

import contextlib
import re
import shlex
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from tests.scenarios.rig import observe

_UNFINISHED = ("residue", "needs_operator", "kept")
_NO_NEWS = ("unchanged", "skipped", "refused")
_PLAYBOOK = re.compile(r"(?m)ansible-playbook cleanjoin\.k8s\.(.*?)(?:, with |$)")
_AGAIN, _RESTART = "run this again", "systemctl restart kubelet"
_MOST_COMMANDS = 6


class Operator:
    def __init__(self, site, controller, operation, story):
        self.site, self.operation, self._controller = site, operation, controller
        self.job = (operation.playbook, operation.variables(site))
        self.runs, self.rival_runs = [], []
        self._story = story  # Each run adds a line.
        self.faults_met, self.last_run_ended = [], 0
        self.has_twin = False  # A colleague has run the same job, and may have done its work.
        self.has_ended = threading.Event()  # the run that meets a fault

    def play(self, playbook, *arguments, **variables):
        run = self._controller.play(playbook, *arguments, **variables)
        self._tell(" ".join((playbook, *arguments)), run)
        return run

    def run_the_job(self, fault=None):
        return self._run(fault, self.job[0], **self.job[1])

    def _run(self, fault, *arguments, **variables):
        with self._meeting(fault):
            self.runs.append(self.play(*arguments, **variables))
        self.last_run_ended = time.time()
        if "needs_operator" in self.runs[-1].outcomes.values():  # The round may pass, and still hide a fault.
            self.site.save_logs(f"{self._controller.folder.name}/after-run-{len(self.runs)}-")
        return self.runs[-1]

    @contextlib.contextmanager
    def _meeting(self, fault):
        """For the run that is made inside."""
        is_time, has_ended, changes = threading.Event(), self.has_ended, []
        has_ended.clear()

        def count(line):
            changes.extend(re.findall("^changed: ", line))
            if fault and len(changes) >= fault.after_changes:
                is_time.set()

        def strike():
            if is_time.wait() and fault and not has_ended.wait(fault.delay):
                with fault.strikes(self.site, self) as has_effect:
                    self.faults_met += [fault] * has_effect
                    has_ended.wait(fault.seconds)

        self._controller.on_line = count
        with ThreadPoolExecutor(1) as pool:
            striking = pool.submit(strike)
            try:
                yield
            finally:
                has_ended.set()
                is_time.set()
        striking.result()

    def cancel(self):
        with contextlib.suppress(ProcessLookupError):  # It has just ended.
            self._controller.cancel()

    def let_a_colleague_run(self, playbook, variables):
        self.has_twin = (playbook, variables) == self.job
        self.rival_runs.append(run := self._controller.colleague().play(playbook, **variables))
        self._tell(f"the colleague's {playbook}", run)

    def finish(self, fault):
        due = [command for run in (*self.runs, *self.rival_runs) for command in _commands(run)]
        for _ in range(_MOST_COMMANDS):
            if not due:
                return
            self._wait_for_the_hosts()
            if due[0][0] == _RESTART:
                self.site.hosts[due.pop(0)[1]].sh(_RESTART)
                continue
            run = self.run_the_job(fault) if due[0] == (_AGAIN,) else self._run(fault, *due[0])
            due, fault = [*dict.fromkeys([*_commands(run), *(it for it in due if it != due[0])])], None
        assert not due, "The reports' next steps do not come to an end."

    def last_words(self):
        """By host, the outcome that stands, and whether it is the job's own."""
        job, *later = self.runs
        words = {name: (outcome, True) for name, outcome in job.outcomes.items()}
        for run in later:
            if run.status < 0:  # It may have changed any of them without a word.
                words = {}
            words |= {name: (it, False) for name, it in run.outcomes.items() if it not in _NO_NEWS}
        return words

    def _wait_for_the_hosts(self):
        """As one would after an outage, but not for a cluster that only `recover` brings back."""
        with contextlib.suppress(AssertionError):
            observe.until("an API server", self.site.serving, 45)

    def _tell(self, job, run):
        told = (f"{name} {outcome}" for name, outcome in run.outcomes.items() if outcome != "unchanged")
        self._story.append(f"{job}: {'killed' if run.status < 0 else ', '.join(told) or 'unchanged'}")


def _commands(run):
    """For each host, the first command of its next steps. Where there is a choice, that one keeps what is in use."""
    if run.status < 0:
        return [("recover",)]
    assert run.report, f"A run has ended with no report:\n{run.output[-4000:]}"
    found = []
    for name, entry in run.report.items():
        steps, is_unfinished = "\n".join(entry["next_steps"]), entry["outcome"] in _UNFINISHED
        named = [tuple(shlex.split(it)) for it in re.findall(_PLAYBOOK, steps)]
        named += [(_AGAIN,)] * (_AGAIN in steps.lower()) + [(_RESTART, name)] * (_RESTART in steps)
        assert named or not is_unfinished, f"{name} is unfinished, and has no command: {entry}"
        found += [it for it in named[:1] if is_unfinished or it[0] in ("recover", _RESTART)]
    return [*dict.fromkeys(found)]
