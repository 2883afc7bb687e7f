"""A model of etcd behind the transport. Like the real one, it lets a change cost it its quorum."""

import base64
from dataclasses import dataclass

from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Pending
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd import rpc

_MEMBERSHIP = (rpc.MEMBER_ADD, rpc.MEMBER_PROMOTE, rpc.MEMBER_REMOVE)


@dataclass(eq=False)
class Member:
    id: int
    machine: object
    maker: str  # the attempt that added it, or someone else
    is_learner: bool
    has_started: bool = False

    @property
    def works(self):
        return self.machine.etcd_runs and self.machine.data is self and not self.machine.is_cut_off


class Etcd:
    def __init__(self, world):
        self.elects_until = 0
        self.world = world
        self.id = world.number()
        self.members = []
        self._keys = {}  # value, and when its lease runs out
        self._leases = {}
        self._leader = None
        self._proposed = []  # changes of membership that have timed out

    @property
    def voters(self):
        return [member for member in self.members if not member.is_learner]

    @property
    def has_quorum(self):
        return 2 * sum(voter.works for voter in self.voters) > len(self.voters)

    @property
    def takes_a_learner(self):
        return all(member.works and not member.is_learner for member in self.members)

    @property
    def leader(self):
        if self._leader not in self.voters or not self._leader.works:
            self._leader = next((voter for voter in self.voters if voter.works), None)
        return self._leader if self.has_quorum else None

    @property
    def keys(self):
        return {key: value for key, (value, end) in self._keys.items() if not end or end > self.world.clock.now}

    def add(self, machine, maker, *, is_learner):
        self.members.append(Member(self.world.number(), machine, maker, is_learner))
        return self.members[-1]

    def member_at(self, machine):
        return next((member for member in self.members if member.machine is machine), None)

    def call(self, url, method, request, timeout):
        world = self.world
        world.clock.pause()
        member = next((it for it in self.members if it.machine.client_url == url and it.works), None)
        if not member:
            raise Pending(f"{url}: Connection refused")
        if method is rpc.STATUS:
            header = {"cluster_id": self.id, "member_id": member.id}
            leader = self.leader
            return {"header": header, "leader": leader.id if leader else 0, "isLearner": member.is_learner}
        if method.needs_leader and (not self.has_quorum or world.clock.now < self.elects_until):
            raise Pending(f"{url}: no leader")
        if method in (rpc.TXN, *_MEMBERSHIP):
            return self._write(method, request)
        if method is rpc.MEMBER_LIST:
            return {"members": [_as_json(it) for it in self.members]}
        if method is rpc.LEASE_GRANT:
            self._leases[lease := world.number()] = world.clock.now + request["TTL"]
            return {"ID": lease}
        if method is rpc.MOVE_LEADER:
            self._leader = self._member(request["targetID"])
        return {"kvs": self._range(request)} if "key" in request else {}

    def _write(self, method, request):
        process = self.world.clock.current
        # Raft's log has one order, so a change of membership that is to commit late does so before the next write.
        while self._proposed:
            self._proposed.pop(0)()

        def apply():
            if method is rpc.TXN:
                return self._transact(request, process)
            return self._change_members(method, request, process)

        return self.world.network.send(apply, late=self._proposed if method in _MEMBERSHIP else None)

    def _range(self, request):
        start = _text(request["key"])
        keys = {**self.keys, **{f"/registry/minions/{name}": "" for name in self.api.node_names}}
        found = [key for key in sorted(keys) if key == start or ("range_end" in request and key.startswith(start))]
        return [{"key": _coded(key), "value": _coded(keys[key])} for key in found]

    def _transact(self, request, process):
        keys = self.keys
        for compare in request["compare"]:
            if keys.get(_text(compare["key"])) != (_text(compare["value"]) if "value" in compare else None):
                return {}
        for operation in request["success"]:
            if put := operation.get("request_put"):
                self._keys[_text(put["key"])] = _text(put["value"]), self._leases.get(put.get("lease"))
            else:
                self._keys.pop(_text(operation["request_delete_range"]["key"]), None)
        self.world.judge.saw_keys(keys, self.keys, process)
        return {"succeeded": True}

    def _change_members(self, method, request, process):
        judge, had_quorum = self.world.judge, self.has_quorum
        if method is rpc.MEMBER_ADD:
            machine = next(it for it in self.world.machines.values() if it.peer_url in request["peerURLs"])
            if self.member_at(machine):
                raise rpc.Rejected("", rpc.PEER_URL_EXISTS)
            if len(self.voters) < len(self.members):
                raise rpc.Rejected("", rpc.TOO_MANY_LEARNERS)
            if not all(voter.works for voter in self.voters):
                raise rpc.Rejected("", rpc.UNHEALTHY)
            judge.saw_touch(process, "added a member", process.attempt)
            self.add(machine, process.attempt, is_learner=request["isLearner"])
        elif method is rpc.MEMBER_PROMOTE:
            member = self._member(request["ID"])
            if not member.is_learner:
                raise rpc.Rejected("", rpc.NOT_A_LEARNER)
            judge.saw_touch(process, "promoted a member", member.maker)
            judge.saw_promotion(process, self.voters)
            member.is_learner = False
        else:
            member = self._member(request["ID"])
            judge.saw_undo(process, "removed a member", member.maker, member.machine)
            self.members.remove(member)
        if had_quorum and not self.has_quorum:
            judge.saw_quorum_go(process)
        return {}

    def _member(self, member_id):
        member = next((it for it in self.members if it.id == int(member_id)), None)
        if not member:
            raise rpc.Rejected("", rpc.MEMBER_NOT_FOUND)
        return member


def _as_json(member):
    machine = member.machine
    started = {"name": machine.name, "clientURLs": [machine.client_url]} if member.has_started else {}
    return {"ID": member.id, "peerURLs": [machine.peer_url], "isLearner": member.is_learner, **started}


def _text(coded):
    return base64.b64decode(coded).decode()


def _coded(text):
    return base64.b64encode(text.encode()).decode()
