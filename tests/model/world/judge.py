"""The invariants, judged from what happens to the model and not from what the collection says."""

import json

from ansible_collections.cleanjoin.k8s.plugins.module_utils._attempt.model import LABEL
from ansible_collections.cleanjoin.k8s.plugins.module_utils._kube.resources import NODES

from .kube import SECRETS


class Broken(AssertionError):
    pass


class Judge:
    def __init__(self, world):
        self._world = world
        self.crashes = 0
        self._broken = []
        self._owners = {}  # by attempt: the run that began it, and the count of crashes then
        self._committed, self._undone, self._given_up = set(), set(), set()

    def check(self):
        cluster = self._world.cluster
        unsettled = (
            [it for it in cluster.members if it.maker in self._owners and not self._stays(it.maker)] if cluster else []
        )
        self._require(len(unsettled) <= 1, "one change at a time", "two attempts have members")
        self._require(
            not any(map(self._stays, self._undone)), "commit point", "an attempt is both committed and undone"
        )
        if self._broken:
            raise Broken(self._broken[0])

    def check_settled(self):
        """Each host has joined, or nothing is left of it anywhere."""
        world = self._world
        for attempt, (run, _) in self._owners.items():
            if attempt in self._commits():
                self._require_joined(attempt, run.machine)
            elif attempt not in world.overtaken:
                self._require_gone(attempt, run.machine)
        for machine in world.machines.values():
            self._require(machine.maker or machine.is_blank, "promise", f"{machine.name} is not as it was")
        if world.cluster:
            self._require(not world.cluster.keys, "promise", f"{sorted(world.cluster.keys)} are left")
        self.check()

    def has_joined(self, machine):
        return self._stays(machine.maker)

    # What the model tells it

    def saw_crash(self):
        self.crashes += 1

    def saw_step(self, run, step, attempt):
        if step == "begin":
            self._owners[attempt] = run, self.crashes
        elif step == "fence" and self._owners[attempt][0] is run:
            self._given_up.add(attempt)

    def saw_founding(self, rival):
        self._require(not rival, "one cluster", "a second cluster was founded")

    def saw_keys(self, before, after, process):
        for key, text in after.items():
            if "/attempts/" in key and text != before.get(key) and (record := json.loads(text))["committed"]:
                self._committed.add(record["attempt"]["id"])
        if any("/undecided/" in key for key in before.keys() - after.keys()):
            self._require_not_live(process)

    def saw_touch(self, process, deed, maker):
        self._require(maker == process.attempt, "ownership", f"attempt {process.attempt} {deed} of {maker}")

    def saw_undo(self, process, deed, maker):
        self.saw_touch(process, deed, maker)
        self._undone.add(process.attempt)

    def saw_stop(self, machine, containers):
        process, cluster = self._world.clock.current, machine.cluster
        self.saw_undo(process, "stopped the Pods", machine.maker or process.attempt)
        self._require_not_live(process)
        if "etcd" in containers and machine.data in (cluster.members if cluster else []):
            self._require(len(cluster.members) == 1, "data", f"{machine.name} lost its etcd while it was a member")
            self._world.cluster = None

    def saw_quorum_go(self, process):
        # No probe can foresee a crash that comes after it.
        self._require(self.crashes > process.began, "quorum", f"{process.step} has cost it")

    def saw_report(self, run):
        entry = run.report[run.machine.name]
        if entry["outcome"] == "committed":
            self._require(self._stays(entry["attempt"]), "report", "committed was said without a commit")
        elif entry["outcome"] == "reverted":
            # A step that another run has left running takes back its own credentials.
            is_quiet = not any(
                it.machine and it.attempt == entry["attempt"] for it in self._world.clock.processes if not it.dead
            )
            self._require_gone(entry["attempt"], run.machine, with_secrets=is_quiet)

    # The rules

    def _commits(self):
        """A bootstrap's journal is its commit point."""
        for attempt, (run, _) in self._owners.items():
            if run.playbook == "bootstrap" and attempt not in self._committed:
                journal = run.machine.store / attempt / "journal.json"
                if journal.exists() and '"state": "committ' in journal.read_text():
                    self._committed.add(attempt)
        return self._committed

    def _stays(self, attempt):
        return attempt in self._commits() or attempt in self._world.overtaken

    def _require_not_live(self, process):
        owner, crashes = self._owners[process.attempt]
        is_over = owner.process.dead or process.attempt in self._given_up
        is_excused = process.owner is owner or is_over or owner.has_stalled or self.crashes > crashes
        self._require(is_excused, "live attempt", f"another run's {process.step} has undone it")

    def _require_gone(self, attempt, machine, with_secrets=True):
        cluster = self._world.cluster
        left = [f"member {it.id}" for it in cluster.members if it.maker == attempt] if cluster else []
        left += [it for it in cluster.api.made_by(attempt) if with_secrets or SECRETS not in it] if cluster else []
        left += ["the host's files"] if machine.maker == attempt else []
        self._require(not left, "promise", f"{attempt} has left {left}")

    def _require_joined(self, attempt, machine):
        cluster = self._world.cluster
        node = cluster.api.by_path.get(f"{NODES}/{machine.name}")
        is_joined = node and LABEL not in node["metadata"]["labels"] and LABEL not in machine.flags.read_text()
        is_voter = not machine.name.startswith("cp") or (machine.data in cluster.voters and machine.etcd_runs)
        self._require(is_joined and is_voter and not machine.guard, "promise", f"{machine.name} is half joined")
        secrets = [path for path in cluster.api.made_by(attempt) if SECRETS in path]
        self._require(not secrets, "credentials", f"{attempt} has left {secrets}")

    def _require(self, holds, rule, otherwise):
        if not holds:
            self._broken.append(f"{rule}: {otherwise}")
