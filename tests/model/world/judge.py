"""The invariants, judged from what happens to the model and not from what the collection says."""

import json
from dataclasses import dataclass

from ansible_collections.cleanjoin.k8s.plugins.module_utils._rules.attempt import LABEL, TAINT_KEY

from .kube import SECRETS

# What an operator builds on a host. A Pod is known by its path.
BY_HAND, LIFTED, UNCORDONED, DATA = "a join by hand", "a lifted taint", "a lifted cordon", "data of their own"


class Broken(AssertionError):
    pass


@dataclass
class Attempt:
    run: object  # that began it
    machine: object
    is_departure: bool
    crashes: int  # the count of them at its beginning
    moment: int
    crashes_at_last_look: int = 0
    is_given_up: bool = False  # by its own run
    is_disturbed: bool = False  # An operator has been at its host since.
    is_committed: bool = False
    is_undone: bool = False
    is_said_to_be_gone: bool = False


class Judge:
    def __init__(self, world):
        self._world = world
        self.crashes = 0
        self._broken = []
        self._attempts = {}  # by ID
        self._uses = {}  # when each came about, by machine and kind
        self._only_copies = {}  # their machines
        self._changes = {}  # a deed, by run and machine

    def check(self):
        cluster = self._world.cluster
        makers = [self._attempts.get(member.maker) for member in cluster.members] if cluster else []
        unsettled = [it for it in makers if it and not (it.is_committed or it.is_disturbed)]
        self._require(len(unsettled) <= 1, "one change at a time", "two attempts have members")
        if self._broken:
            raise Broken(self._broken[0])

    def check_settled(self):
        """Each host has joined, or nothing is left of it anywhere, unless an operator has had a hand in it."""
        world = self._world
        last = {attempt.machine: attempt for attempt in self._attempts.values() if attempt.is_committed}
        for name, attempt in self._attempts.items():
            if attempt.is_departure or attempt.is_disturbed:
                continue
            if not attempt.is_committed:
                self._require_gone(name)
            elif last[attempt.machine] is attempt:
                self._require_joined(name)
        for machine in filter(self.was_to_leave, last):
            self._require_left(machine, "promise", is_cleaned=True)
        for machine in world.machines.values():
            is_disturbed = any(it.is_disturbed for it in self._attempts.values() if it.machine is machine)
            self._require(machine.maker or machine.is_blank or is_disturbed, "promise", f"{machine} is not as it was")
        if world.cluster:
            self._require(not world.cluster.keys, "promise", f"{sorted(world.cluster.keys)} are left")
        self.check()

    def has_joined(self, machine):
        attempt = self._attempts.get(machine.maker)
        return bool(machine.maker) and (not attempt or attempt.is_committed or attempt.is_disturbed)

    def was_to_leave(self, machine):
        commits = [it for it in self._attempts.values() if it.machine is machine and it.is_committed]
        return bool(commits) and commits[-1].is_departure and not commits[-1].is_disturbed

    def was_cut_off_in_join_tasks(self, machine):
        runs = (attempt.run for attempt in self._attempts.values() if attempt.machine is machine)
        return any(run.steps.count("hand_over") > run.steps.count("take_back") for run in runs)

    def has_had_an_attempt(self, machine):
        return any(attempt.machine is machine for attempt in self._attempts.values())

    # What an operator does

    def saw_hands_on(self, machine):
        for attempt in self._attempts.values():
            attempt.is_disturbed |= attempt.machine is machine

    def saw_use(self, machine, kind):
        self._uses[machine, kind] = self._world.number()

    def saw_use_end(self, machine, kind):
        self._uses.pop((machine, kind), None)

    def saw_reset(self, machine):
        self.saw_hands_on(machine)
        self._forget_uses(machine)

    def saw_node_go(self, machine):
        self.saw_hands_on(machine)
        self._forget_uses(machine, but=[DATA])

    def saw_store_go(self, machine):
        self.saw_hands_on(machine)
        self._only_copies = {path: it for path, it in self._only_copies.items() if it is not machine}

    def saw_only_copy(self, machine, path):
        self._only_copies[path] = machine

    # What the collection does

    def saw_crash(self):
        self.crashes += 1

    def saw_step(self, run, step, attempt):
        name = attempt.get("id")
        if not name:
            return
        machine, moment = self._world.machines[attempt["host"]], self._world.number()
        if name not in self._attempts:
            self._attempts[name] = Attempt(run, machine, bool(attempt["departure"]), self.crashes, moment)
        if step == "look_at_host" and self._attempts[name].run is run:
            self._attempts[name].is_given_up = True
        if step == "close_record" and attempt["departure"] and run.in_use == "revert":  # It is called off.
            self._attempts[name].is_disturbed = True
        if step in ("close", "spare"):
            self._attempts[name].crashes_at_last_look = self.crashes

    def saw_founding(self, rival):
        self._require(not rival, "one cluster", "a second cluster was founded")

    def saw_journal(self, journal):
        attempt = self._attempts[journal["attempt"]["id"]]
        self._require(not attempt.is_said_to_be_gone or journal["state"] != "open", "outcome", "a journal came later")
        if journal["attempt"]["kind"] == "bootstrap" and journal["state"] == "committing":  # That is its commit point.
            self._saw_commit(attempt)
        elif journal["state"] == "committing" and self._world.clock.current.owner.in_use == "commit":
            self._saw_commit(attempt)  # It may have no record left.

    def saw_keys(self, before, after, process):
        for key, text in after.items():
            if "/attempts/" in key and text != before.get(key):
                record = json.loads(text)
                attempt = self._attempts[record["attempt"]["id"]]
                if record["committed"]:
                    self._saw_commit(attempt)
                # A run that was only stalled goes on until its host stops it, and then clears up.
                is_late = attempt.is_said_to_be_gone and (attempt.is_given_up or attempt.run.process.dead)
                self._require(not is_late, "outcome", f"{key} was written after the attempt was said to be gone")
        if any("/undecided/" in key for key in before.keys() - after.keys()):
            self._require_not_live(process)

    def saw_touch(self, process, deed, maker):
        attempt = self._attempts[process.attempt]
        self._changes[process.owner, attempt.machine] = deed
        self._require(maker == process.attempt, "ownership", f"attempt {process.attempt} {deed} of {maker}")

    def saw_undo(self, process, deed, maker, machine):
        attempt = self._attempts[process.attempt]
        self._require_unused(process, deed, machine)
        if attempt.is_departure:
            self._changes[process.owner, machine] = deed
            self._require(machine is attempt.machine, "ownership", f"the departure of {attempt.machine} {deed}")
            self._require(attempt.is_committed, "commit point", f"a departure {deed} before its commit")
            return
        # The Node of a host that has been reset is nobody's. A member is its maker's, if its ID can be known.
        is_asked = process.owner.in_use == "revert"
        is_free = is_asked or not machine.maker
        if "member" in deed:
            is_free = is_asked and self.was_cut_off_in_join_tasks(machine)
        self.saw_touch(process, deed, process.attempt if is_free and machine is attempt.machine else maker)
        self._require(not attempt.is_committed, "commit point", "an attempt that has committed is undone")
        attempt.is_undone = True

    def saw_pod_go(self, process, path, machine, *, is_evicted):
        if not is_evicted:
            self._require_unused(process, f"deleted {path}", machine)
        self._changes[process.owner, machine] = f"took {path} away"
        self._uses.pop((machine, path), None)

    def saw_cordon(self, machine):
        """From then on the operator has asked anew for the host to leave."""
        self._uses.pop((machine, UNCORDONED), None)

    def saw_stop(self, machine, containers):
        process, cluster = self._world.clock.current, machine.cluster
        self.saw_undo(process, "stopped the Pods", machine.maker or process.attempt, machine)
        self._require_not_live(process)
        if "etcd" in containers and machine.data in (cluster.members if cluster else []):
            self._require(len(cluster.members) == 1, "data", f"{machine} lost its etcd while it was a member")
            self._world.cluster = None

    def saw_restore(self, machine, deleted_keys, aside):
        self.saw_stop(machine, {"etcd"})
        if machine.data and machine.cluster.members == [machine.data]:
            self._require(not deleted_keys, "data", "the only copy of a cluster's keys was deleted")
            self.saw_only_copy(machine, aside)

    def saw_promotion(self, process, voters):
        working = sum(voter.works for voter in voters)
        is_independent = working == len(voters) or 2 * working > len(voters) + 1
        self._require(is_independent or self.crashes > process.began, "quorum", "it depends on an uncommitted host")

    def saw_quorum_go(self, process):
        # No probe can foresee a crash that comes after it.
        self._require(self.crashes > process.began, "quorum", f"{process.step} has cost it")

    def saw_report(self, run):
        for path in self._only_copies:
            self._require(path.exists(), "data", f"{path} may have been the only copy")
        for name, entry in run.report.items():
            self._require_true(run, self._world.machines[name.split()[0]], entry)

    # The rules

    def require_kubelet(self, machine):
        self._require(not machine.is_held_back, "in use", f"our guard keeps the kubelet of {machine} from running")

    def _require_true(self, run, machine, entry):
        outcome, attempt = entry["outcome"], self._attempts.get(entry["attempt"])
        if outcome in ("refused", "unchanged"):
            deed = self._changes.get((run, machine))
            self._require(not deed, "outcome", f"{outcome} was said of {machine}, though the run {deed}")
            for name, its in self._attempts.items():
                if its.run is run and its.machine is machine and not its.is_departure:
                    self._require_gone(name, "outcome")
                    its.is_said_to_be_gone = True
        elif outcome == "reverted" and entry["summary"].startswith("it stays"):
            self._require(machine.node or attempt.is_disturbed, "outcome", f"{machine} does not stay")
            self._require(machine.is_in_the_cluster or not attempt.is_committed, "outcome", f"{machine} has half left")
        elif outcome == "committed" and not attempt:  # Its labels and taints
            self._require(machine.node, "outcome", f"{machine} has no Node")
        elif outcome in ("committed", "reverted") and attempt.is_departure:
            self._require_left(machine, "outcome", is_cleaned=not entry["left"])
        elif outcome == "committed":
            is_decided = attempt.is_committed or run.in_use == "commit"
            self._require(is_decided, "outcome", "committed was said without a commit")
            is_excused = self.crashes > attempt.crashes_at_last_look
            self._require(machine.is_in_the_cluster or is_excused, "outcome", f"{machine} is not in the cluster")
        elif outcome == "reverted":
            # A step that another run has left running takes back its own credentials.
            running = (it for it in self._world.clock.processes if it.machine and not it.dead)
            is_quiet = not any(entry["attempt"] in it.attempts for it in running)
            self._require_gone(entry["attempt"], "outcome", with_secrets=is_quiet)
            attempt.is_said_to_be_gone = True
        elif outcome in ("residue", "needs_operator"):
            self._require(self._is_amiss(run, machine, entry["attempt"]), "outcome", f"{outcome}, but all is well")
            if machine in run.machines and "spare" in run.steps and self._uses_of(machine, attempt):
                self._require(not machine.guard or run.has_met_a_fault, "in use", f"{machine} would not survive a boot")

    def _is_amiss(self, run, machine, name):
        attempt, cluster = self._attempts[name], self._world.cluster
        is_recorded = cluster and any(name in text for text in cluster.keys.values())
        journal = machine.store / name / "journal.json"
        is_open = journal.exists() and json.loads(journal.read_text())["state"] in ("open", "committing")
        is_unknown = machine not in run.machines or not machine.is_reachable or self.crashes > attempt.crashes
        has_use = attempt.is_departure and (self._uses_of(machine, attempt) or machine.node)
        is_troubled = run.has_met_a_fault or run.has_stalled or attempt.is_disturbed
        return is_recorded or is_open or is_unknown or has_use or is_troubled

    def _require_unused(self, process, deed, machine):
        attempt = self._attempts[process.attempt]
        if process.owner.in_use == "revert" and not attempt.is_departure:
            self._forget_uses(machine)
        for kind in self._uses_of(machine, attempt):
            self._require(False, "in use", f"{process.step} {deed}, though {machine} has {kind}")

    def _uses_of(self, machine, attempt):
        """Since the attempt began. A join by hand that does not run, and has nothing on it, serves nobody."""
        kinds = [kind for (it, kind), moment in self._uses.items() if it is machine and moment > attempt.moment]
        is_dead = attempt.is_departure and not machine.kubelet_runs
        return [kind for kind in kinds if (kind != BY_HAND or machine.kubelet_runs) and not is_dead]

    def _forget_uses(self, machine, but=()):
        self._uses = {key: moment for key, moment in self._uses.items() if key[0] is not machine or key[1] in but}

    def _saw_commit(self, attempt):
        is_asked = self._world.clock.current.owner.in_use == "commit"
        self._require(is_asked or attempt.is_departure or not attempt.is_undone, "commit point", "it is undone already")
        attempt.is_committed = True

    def _require_not_live(self, process):
        attempt = self._attempts[process.attempt]
        owner = attempt.run
        is_over = owner.process.dead or attempt.is_given_up or (attempt.is_departure and attempt.is_committed)
        is_excused = process.owner is owner or is_over or owner.has_stalled or self.crashes > attempt.crashes
        self._require(is_excused, "live attempt", f"another run's {process.step} has undone it")

    def _require_gone(self, name, rule="promise", with_secrets=True):
        cluster = self._world.cluster
        left = [f"member {it.id}" for it in cluster.members if it.maker == name] if cluster else []
        left += [it for it in cluster.api.made_by(name) if with_secrets or SECRETS not in it] if cluster else []
        left += ["the host's files"] if self._attempts[name].machine.maker == name else []
        self._require(not left, rule, f"{name} has left {left}")

    def _require_left(self, machine, rule, *, is_cleaned):
        left = [machine.node and "its Node", self._world.cluster.member_at(machine) and "its member"]
        left = [*filter(None, left), *(["its files"] if is_cleaned and machine.maker else [])]
        self._require(not left, rule, f"{machine} has left, but not {left}")

    def _require_joined(self, name):
        machine = self._attempts[name].machine
        marks = [machine.flags.read_text(), str(machine.node and (machine.node["metadata"], machine.node["spec"]))]
        has_marks = machine.guard or any(LABEL in text or TAINT_KEY in text for text in marks)
        self._require(machine.is_in_the_cluster and not has_marks, "promise", f"{machine} is half joined")
        secrets = [path for path in self._world.cluster.api.made_by(name) if SECRETS in path]
        self._require(not secrets, "credentials", f"{name} has left {secrets}")

    def _require(self, holds, rule, otherwise):
        if not holds:
            self._broken.append(f"{rule}: {otherwise}")
