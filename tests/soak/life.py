"""One cluster, through its rounds."""

import contextlib
from dataclasses import replace

from tests.scenarios.rig import workloads, writer
from tests.soak import judge
from tests.soak.operations.disasters import Backup
from tests.soak.operations.hosts import Build
from tests.soak.person import Operator
from tests.soak.state import HOSTS, State


def start_at(site, state):
    """A new cluster that is as the rounds before would have left it, but has no history."""
    if state.hosts:
        hosts = tuple(it for it in HOSTS if it in state.hosts)
        live(site, "start", State(version=state.version, settings=state.settings), Build(hosts))
    if state.backup:
        live(site, "first-backup", replace(state, backup=None), Backup(hosts[:1]))


def live(site, name, before, operation, faults=(), story=None):
    """Returns the faults that have met a run, and how many writes were acknowledged."""
    after, lasting, acknowledged = operation.after(before), judge.lasting(site), []
    controller = site.controller(name, operation.configured(before), operation.inventory(before))
    operator = Operator(site, controller, operation, [] if story is None else story)

    with _keeping_the_budget(site, operation, faults), operation.meanwhile(site):
        with _writing(site, operator, acknowledged):
            operation.arrange(site, before)
            if faults:
                _meet(site, operator, *faults)
        with _writing(site, operator, acknowledged):
            if not faults or not operation.is_whole(site):
                run = operator.run_the_job()
                assert run.status == 0, f"The job fails with no fault:\n{run.output[-4000:]}"
                assert operation.is_whole(site), "The job has succeeded, and has not done its work."
            operation.follow_up(site, operator)
            judge.require_whole(site, after)
            if after.hosts:
                site.controller(f"{name}-audit", after, after.hosts).play("audit").expect_faults()

    assert acknowledged or not operation.has_client, "The client never wrote."
    judge.require_same(site, lasting, but={*(operation.hosts * operation.makes_identities), *after.absent})
    return operator.faults_met, len(acknowledged)


def _meet(site, operator, fault, fault_in_recover):
    operation = operator.operation
    operator.run_the_job(fault)
    operator.finish(fault_in_recover)
    if has_quorum := operation.has_quorum(site):
        judge.await_control_planes(site)
    judge.require_true(site, operator)
    for met in operator.faults_met:
        met.require_respected(site, operator)
    judge.require_blank(site, [it for it in operation.hosts if operation.is_out(site, it)])
    judge.require_nothing_left_on_the_hosts(site)
    if has_quorum:
        judge.require_nothing_left_in_the_cluster(site)


@contextlib.contextmanager
def _writing(site, operator, acknowledged):
    operation = operator.operation
    if not operation.has_client:
        yield
        return
    with writer.writing(site.client, 0.5) as writes:
        yield
    acknowledged += writes.acknowledged
    start, end = operation.may_lose(site, operator)
    site.written = {it for it in (*site.written, *writes.acknowledged) if not start <= writer.sent_at(it) <= end}
    if operation.has_quorum(site):
        judge.require_writes(site)


@contextlib.contextmanager
def _keeping_the_budget(site, operation, faults):
    if not (operation.drains and all(it.spares_pods for it in faults if it)):
        yield
        return
    with workloads.counting_pods(site.client, site.hosts.values()) as counts:
        yield
    assert min(counts) >= 1, "The disruption budget was broken."
