"""One cluster, through its rounds."""

import contextlib
from dataclasses import replace
from types import SimpleNamespace

from tests.scenarios.rig import writer
from tests.soak import judge
from tests.soak.operations import Backup, Build
from tests.soak.person import Operator
from tests.soak.state import HOSTS, State


def start_at(site, state):
    """A new cluster that is as the rounds before would have left it, but has no history."""
    empty = State(version=state.version, settings=state.settings)
    build = Build(tuple(it for it in HOSTS if it in state.hosts))
    steps = [(empty, build), (replace(state, backup=None), Backup(build.hosts[:1]))][: 1 + bool(state.backup)]
    for before, operation in steps if state.hosts else ():
        live(site, f"start-{operation.playbook}", before, operation)


def live(site, name, before, operation, faults=(), story=None):
    """Returns the faults that came before their job had ended, and how many writes were acknowledged."""
    after, lasting = operation.after(before), judge.lasting(site)
    operation.arrange(site, before)
    controller = site.controller(name, operation.configured(before), operation.inventory(before))
    operator = Operator(site, controller, operation, [] if story is None else story)
    client = writer.writing(site.client, 0.5) if operation.has_client else _no_client()

    with client as writes, operation.meanwhile(site):
        if faults:
            _meet(site, operator, *faults)
        if not faults or not operation.is_whole(site):
            run = operator.run_the_job()
            assert run.status == 0, f"The job fails with no fault:\n{run.output[-4000:]}"
            assert operation.is_whole(site), "The job has succeeded, and has not done its work."
        operation.follow_up(site, operator)
        judge.require_whole(site, after)
        judge.require_nothing_left(site)

    acknowledged = {*writes.acknowledged}
    site.written = (site.written | acknowledged) - operation.loses(site, acknowledged)
    judge.require_writes(site)
    judge.require_same(site, lasting, but={*(operation.hosts * operation.makes_identities), *after.absent})
    if after.hosts:
        site.controller(f"{name}-audit", after, after.hosts).play("audit").expect_faults()
    return operator.faults_met, len(acknowledged)


def _meet(site, operator, fault, fault_in_recover):
    operator.run_the_job(fault)
    operator.finish(fault_in_recover)
    if operator.operation.has_quorum(site):
        judge.await_control_planes(site)
    judge.require_true(site, operator)
    for met in operator.faults_met:
        met.require_respected(site)
    judge.require_nothing_left(site)


def _no_client():
    return contextlib.nullcontext(SimpleNamespace(acknowledged=()))
