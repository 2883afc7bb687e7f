"""The matrix's faults in the model, and what it takes for a run to reach each step."""

from tests.support.matrix import FAILS, HELPER_LOST, KILLED, POWER_CUT, REPLY_LOST

FAILED = {"changed": False, "failed": True, "msg": "The step was made to fail."}


def passes(machine):
    machine.world.clock.sleep(35 / len(machine.world.clock.current.owner.machines))


def fails(machine):
    return FAILED


def stops_etcd(machine):
    machine.crash_etcd()
    return FAILED


def takes_over(machine):
    """As if someone had run kubeadm by hand."""
    machine.world.judge.saw_hands_on(machine)
    machine.flags.write_text('KUBELET_KUBEADM_ARGS=""\n')
    return FAILED


def inject(run, step, fault):
    def cut_power(machine):
        if machine.is_up:
            run.world.later(machine.power_off)

    def helper():
        return run.helper or next(it for it in run.world.inventory if it is not run.machine)

    moment, action = {
        FAILS: (run.before, lambda _: FAILED),
        REPLY_LOST: (run.after, lambda _: FAILED),
        KILLED: (run.before, lambda _: run.kill()),
        POWER_CUT: (run.after, lambda _: cut_power(run.machine)),
        HELPER_LOST: (run.after, lambda _: cut_power(helper())),
    }[fault]
    moment[step] = action
