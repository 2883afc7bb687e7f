"""A control-plane join fails at each stage, in clusters of each size."""

import pytest

from tests.scenarios.rig import bare, observe
from tests.scenarios.rig.writer import writing_to


class BeforeTheAdd:
    task, error = "Write the host's certificates, and start the kubelet", "scheduler.conf"

    def arm(self, controller, host):
        host.write("/etc/kubernetes/scheduler.conf", "not: [a kubeconfig", 0o640)
        return {}

    def mend(self, host):
        host.run("rm", "/etc/kubernetes/scheduler.conf")


class EtcdNeverStarts:
    task, error, image = "Start etcd, and let it catch up", "etcd keeps crashing", "etcd"

    def arm(self, controller, host):
        host.break_image(self.image)
        return {}

    def mend(self, host):
        host.mend_image(self.image)


class AfterPromotion(EtcdNeverStarts):
    task, error, image = (
        "Start the API server, and register the Node",
        "kube-apiserver keeps crashing",
        "kube-apiserver",
    )


class InVerifyTasks:
    task, error = "Check the rack", "The rack is on fire."

    def arm(self, controller, host):
        tasks = [{"name": self.task, "ansible.builtin.fail": {"msg": self.error}}]
        return {"cleanjoin_verify_tasks": controller.write("verify.yml", tasks)}

    def mend(self, host):
        pass


BY_DEFAULT = {(EtcdNeverStarts, 3)}
CELLS = [
    pytest.param(
        fault(),
        size,
        id=f"{fault.__name__}-{size}",
        marks=() if (fault, size) in BY_DEFAULT else pytest.mark.exhaustive,
    )
    for size in (1, 2, 3)
    for fault in (BeforeTheAdd, EtcdNeverStarts, AfterPromotion, InVerifyTasks)
]


@pytest.mark.parametrize(("fault", "size"), CELLS)
def test_a_failed_join_is_reverted_and_blocks_nobody(lab, controller, fault, size):
    first = bare.cluster(lab, size)[0]
    joiner, another = bare.blank_hosts(lab, size + 1, size + 2)
    name, another_name = f"cp{joiner.number}", f"cp{another.number}"
    controller.inventory(*(f"cp{number}" for number in range(1, size + 3)))
    variables = fault.arm(controller, joiner)
    cluster_before, hosts_before = observe.cluster_state(first), [*map(observe.host_state, (joiner, another))]

    with writing_to(first):
        run = controller.play("join", "--limit", f"{name},{another_name}", **variables)

        run.expect(**{name: "reverted", another_name: "skipped"})
        assert run.report[name]["failed_task"] == fault.task
        assert fault.error in run.report[name]["cause"]
        assert fault.error in run.errors()[0]
        assert fault.error in run.errors()[-1]
        assert observe.cluster_state(first) == cluster_before
        assert [*map(observe.host_state, (joiner, another))] == hosts_before

        fault.mend(joiner)
        # The other host goes first: a learner that was left behind would keep it out, but not the same host.
        controller.inventory(*(f"cp{number}" for number in range(1, size + 1)), another_name, name)
        run = controller.play("join", "--limit", f"{name},{another_name}")

        run.expect(**{name: "committed", another_name: "committed"})
        everyone = [f"n{number}" for number in range(1, size + 3)]
        assert observe.voters(first) == sorted(observe.nodes(first)) == everyone
