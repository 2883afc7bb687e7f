"""The model for `maintain` and `renew_certificates`, on hosts that have all joined.

A host's certificates are one word: the earlier ones, the new ones, or torn between the two. Its member works only
with valid ones, and its other programs show those with which they have started.
"""

import json
from dataclasses import dataclass
from datetime import UTC, datetime

from ansible_collections.cleanjoin.k8s.plugins.module_utils._distributions.kubeadm.distribution import Kubeadm
from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Pending
from ansible_collections.cleanjoin.k8s.plugins.module_utils._host import manifests
from ansible_collections.cleanjoin.k8s.plugins.module_utils._host.layout import Layout
from ansible_collections.cleanjoin.k8s.plugins.module_utils._operations.on_host import changing
from ansible_collections.cleanjoin.k8s.plugins.module_utils._survey import pki
from ansible_collections.cleanjoin.k8s.plugins.module_utils._survey.look import Look, look
from ansible_collections.cleanjoin.k8s.plugins.module_utils._waiting import Deadline, wait_for

from . import boundary, run
from .kube import SECRETS
from .world import World

EARLIER, TORN, NEW = "earlier", "torn", "new"


@dataclass
class Certificates:
    files: str = EARLIER
    loaded: str = EARLIER
    have_expired: bool = False  # the earlier ones

    @property
    def are_valid(self):
        return self.files == NEW or (self.files == EARLIER and not self.have_expired)


class Witness:
    """In the place of the judge of joins. A change must never take a host's place in the cluster away."""

    def __init__(self):
        self.crashes, self.broken = 0, []

    def check(self):
        assert not self.broken

    def saw_crash(self):
        self.crashes += 1

    def saw_undo(self, _process, deed, *_):
        self.broken.append(deed)

    def __getattr__(self, name):
        assert name.startswith("saw_")
        return lambda *_, **__: None


class ChangingWorld(World):
    def __init__(self, size, workers=1):
        self.certificates = {}
        super().__init__(size, workers)
        self.worker, joined = self.machines["w1"], self.blank[-workers:]
        for machine in joined:
            self.operator.join_by_hand(machine)
        self.judge = Witness()
        self.inventory = [*self.founders, *joined]
        self.certificates = {machine: Certificates() for machine in self.inventory}
        self.reboots, self.never_boots = [], set()
        self._patch.setattr(changing, "time", self.clock)
        self._patch.setattr(manifests, "faults", list)
        self._patch.setattr(pki, "of_host", lambda _: self._describe(self._here))
        self._patch.setattr(Kubeadm, "renewal_steps", lambda _: Renewing(self))
        self._patch.setattr(Kubeadm, "await_serving", lambda _, *given: self._await_serving(*given))
        self._patch.setitem(run._ROLES, "maintain", "_change")
        self._patch.setitem(run._ROLES, "renew_certificates", "_change")

    def start(self, playbook, machines, verify=None, **options):
        return Run(self, playbook, machines if isinstance(machines, list) else [machines], verify, **options)

    def expire(self, *machines):
        for machine in machines:
            self.certificates[machine].have_expired = True
        self.wait(1)

    def boot_all(self):
        self.never_boots.clear()
        for machine in self.inventory:
            machine.boot()
        self.wait(1)

    def serves(self, machine):
        its = self.certificates[machine]
        return machine.is_in_the_cluster and its.are_valid and its.loaded == its.files

    def is_cordoned(self, machine):
        return bool(machine.node["spec"].get("unschedulable"))

    def leftovers(self):
        journals = (json.loads(it.read_text()) for it in self.folder.glob("*/store/*/journal.json"))
        tokens = (path for path in self.cluster.api.by_path if SECRETS in path)
        return [*self.cluster.keys, *tokens, *(it["attempt"]["id"] for it in journals if it["state"] == "open")]

    def reboot(self, machine):
        """Returns at once, as `shutdown` does."""
        member, voters = self.cluster.member_at(machine), self.cluster.voters
        working = sum(it.works for it in voters if it is not member)
        for rule, is_broken in {
            "it is not cordoned": not self.is_cordoned(machine),
            "it has Pods": self.cluster.api.pods_on(machine),
            "it leads": member and member is self.cluster.leader and len(voters) > 1,
            "quorum needs it": member and len(voters) > 2 and 2 * working <= len(voters),
        }.items():
            self.judge.broken += [f"{machine} reboots, though {rule}"] * bool(is_broken)

        def firmware():
            self.clock.sleep(1)
            if machine.is_up:
                self.later(machine.power_off)
                self.clock.sleep(10)
                self.reboots.append(machine)
                if machine not in self.never_boots:
                    machine.boot()

        self.clock.start(firmware, None, None)
        return {"changed": True}

    @property
    def _here(self):
        return self.clock.current.machine

    def _tick(self):
        for machine, its in self.certificates.items():
            machine.is_cut_off = not its.are_valid
            its.loaded = its.loaded if machine.is_up else its.files
            if machine.node and machine.kubelet_runs:
                machine.node["status"]["nodeInfo"]["bootID"] = machine.boot_id
        super()._tick()

    def _await_serving(self, attempt, also, checkpoint):
        machine = self._here

        def serves():
            checkpoint()
            if not machine.kubelet_runs or (machine.is_control_plane and not machine.serves_api):
                raise Pending("it does not")
            also()

        wait_for("the host to serve", serves, Deadline(attempt.step_timeout))

    def _describe(self, machine):
        its, end = self.certificates[machine], datetime.fromtimestamp(self.clock.now + 1e6, UTC).isoformat()
        problem = "" if its.are_valid else "It is not valid."
        common = {"expires": end, "is_valid": its.are_valid, "problem": problem, "remedy": "renew it", "file": "a file"}
        names = ("apiserver", "etcd-peer", "admin.conf") * machine.is_control_plane
        common |= {"is_authority": False, "is_renewable": True, "rotates": False}
        return [{"name": name, **common} for name in (*names, "kubelet.conf")]


class Renewing:
    def __init__(self, world):
        self._world, self._clock = world, world.clock

    @property
    def _its(self):
        return self._world.certificates[self._clock.current.machine]

    def snapshot(self, places, renewal):
        places.copies.mkdir()
        (places.copies / "files").write_text(self._its.files)
        return Layout("", "", ""), boundary.Snapshot()

    def renew(self, journal, token):
        assert not token or f"{SECRETS}/bootstrap-token-{token.partition('.')[0]}" in self._world.cluster.api.by_path
        self._write(NEW)

    def restart(self, journal):
        self._clock.sleep(1)
        self._its.loaded = self._its.files

    def require_shown(self, journal):
        if not self._its.loaded == self._its.files == NEW:
            raise Pending("it shows another certificate")

    def drop_token(self, journal):
        pass

    def use(self, journal):
        is_needed = journal.renewal.written and journal.renewal.earlier_end < self._clock.now
        return "the earlier ones are not valid" if is_needed else ""

    def put_back(self, journal):
        self._write((journal.places.copies / "files").read_text())
        return []

    def _write(self, files):
        self._its.files = TORN
        self._clock.sleep(1)
        self._its.files = files


class Run(run.Run):
    def _execute(self, task, module, arguments, host, variables):
        machine = self.world.machines[host]
        if module != "maintenance":
            return super()._execute(task, module, arguments, host, variables)
        boot = machine.boot_id
        [result] = self._on_machine("maintenance", machine, [({}, lambda: self.world.reboot(machine))])
        for _ in range(0 if result.get("failed") else 12):
            self.world.clock.sleep(1)
            if machine.is_up and machine.boot_id != boot:
                return result
        return {"failed": True, "msg": result.get("msg", "Timed out waiting for the reboot.")}

    def _survey(self, machine, operation):
        is_change = operation in ("maintain", "renew_certificates")
        if not is_change:
            return super()._survey(machine, operation)
        [result] = self._on_machine("survey", machine, [({}, lambda: look(Look(closely=True, for_a_change=True)))])
        return self._as_surveyed(result)

    def _as_surveyed(self, result):
        settings = {
            "verify_tasks": "verify.yml" if self._verify else "",
            "keep": self._keep,
            "step_timeout": run.STEP_TIMEOUT,
            "tasks_timeout": run.TASKS_TIMEOUT,
            "maintenance_tasks": "",
            "about_certificates": {},
        }
        found = {"facts": result.get("facts", {}), "problem": result.get("msg", ""), "is_lost": "host_lost" in result}
        return {**found, "settings": settings}
