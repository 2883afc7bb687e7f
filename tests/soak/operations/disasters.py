"""Backups, and the ways back after a loss."""

import time
from dataclasses import dataclass, replace

from tests.scenarios.rig import backups, observe
from tests.soak.operations.base import Operation, has_files, in_order, lose
from tests.soak.state import CONTROL_PLANES


@dataclass
class RestoreQuorum(Operation):
    lost: tuple[str, ...]

    playbook, changes = "restore_quorum", (0, 0)

    @classmethod
    def draw(cls, random, state):
        survivor, *lost = random.sample(state.control_planes, len(state.control_planes))
        return lost and len(state.hosts) - len(lost) > 1 and cls((survivor,), in_order(lost))

    def after(self, state):
        return replace(state, hosts=state.hosts - {*self.lost})

    def arrange(self, site, state):
        self.lost_at = time.time()
        lose(site, state, *self.lost)

    def may_lose(self, site, operator):
        """Those that had not reached the survivor."""
        return self.lost_at - 1, self.lost_at + 1

    def variables(self, site):
        return {"cleanjoin_confirm_survivor": self.hosts[0]}

    def is_done(self, site, name):
        ask = (site.hosts[name], "member", "list", "--command-timeout=3s")
        observe.until("its etcd", lambda: site.hosts[name].sh("ss -Hltn sport = 2380").stdout, 360)
        return len(observe.etcdctl(*ask, check=False).stdout.splitlines()) == 1

    def has_quorum(self, site):
        return self.is_whole(site)

    def follow_up(self, site, operator):
        site.witness()
        operator.play("remove", cleanjoin_hosts=[*self.lost]).expect(**dict.fromkeys(self.lost, "committed"))


class Backup(Operation):
    playbook, changes = "backup", (0, 0)

    @classmethod
    def draw(cls, random, state):
        return cls((random.choice(state.control_planes),))

    def after(self, state):
        return replace(state, backup=replace(state, backup=None))

    def arrange(self, site, state):
        self.earlier, site.backup_began = {*(site.folder / "backups").iterdir()}, time.time() - 1

    def variables(self, site):
        return {**super().variables(site), "cleanjoin_backup_dest": str(site.folder / "backups")}

    def is_done(self, site, name):
        return bool({*(site.folder / "backups").glob("[!.]*")} - self.earlier)

    def follow_up(self, site, operator):
        site.backup = str(max((site.folder / "backups").glob("[!.]*"), key=lambda it: it.stat().st_mtime))


@dataclass
class Restore(Operation):
    onto_blank_hosts: bool

    playbook, changes, makes_identities = "restore", (6, 0), True

    def __str__(self):
        return super().__str__() + ", onto blank control planes" * self.onto_blank_hosts

    @classmethod
    def draw(cls, random, state):
        fits = state.backup and (state.backup.version, state.backup.settings) == (state.version, state.settings)
        return fits and cls(in_order(state.hosts), random.random() < 0.25)

    @property
    def judged(self):
        return [it for it in self.hosts if it in CONTROL_PLANES]

    def arrange(self, site, state):
        self.began = time.time()
        site.kubectl("create", "configmap", "after-the-backup")
        if self.onto_blank_hosts:
            lose(site, state, *state.control_planes)

    def variables(self, site):
        return backups.restoring(site.backup)

    def is_done(self, site, name):
        if not any(has_files(site, it) for it in CONTROL_PLANES):
            return False
        return not site.kubectl("get", "configmap", "after-the-backup", "--ignore-not-found").stdout

    def follow_up(self, site, operator):
        for name in site.identities().keys() - {*self.hosts}:
            site.kubectl("delete", "node", site.hosts[name].name)

    def is_out(self, site, name):
        return name in CONTROL_PLANES and not has_files(site, name)

    def may_lose(self, site, operator):
        """The job itself may roll back a restore that has served. `recover` must ask first."""
        if self.is_whole(site):
            return site.backup_began, operator.last_run_ended
        return (0, 0) if operator.runs[0].status < 0 else (self.began, operator.last_run_ended)
