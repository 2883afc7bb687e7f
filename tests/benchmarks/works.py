"""What is measured. Each work returns, by title, the samples of its baseline and ours, and checks that they did it."""

import json
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor

from tests.benchmarks import nodes
from tests.benchmarks.backups import backup
from tests.benchmarks.controller import cpu_seconds
from tests.benchmarks.timing import alternating, seconds
from tests.benchmarks.upgrades import failed_upgrade, good_upgrade
from tests.scenarios.rig import bare, observe, tripwire
from tests.scenarios.rig.writer import writing_to


class Pair:
    """One voter, freshly booted, and a blank host to join it."""

    def __init__(self, lab, controller):
        self._lab, self._controller = lab, controller

    def boot(self):
        [self.first], [self.joiner] = bare.cluster(self._lab, 1), bare.blank_hosts(self._lab, 2)
        self._controller.inventory("cp1", "cp2")

    def join(self, outcome, cause="", **variables):
        run = self._controller.play("join", **variables).expect(cp1="unchanged", cp2=outcome)
        assert cause in run.report["cp2"]["cause"], run.output

    def join_bare(self, *, fails=False):
        done = bare.join(self.first, self.joiner, control_plane=True, check=False)
        assert bool(done.returncode) == fails, done.stderr
        if fails:
            self.joiner.run("kubeadm", "reset", "--force")

    def require_members(self, *names):
        assert observe.voters(self.first) == sorted(observe.nodes(self.first)) == [*names]


def _good_join(lab, controller, rounds, prepare):
    pair = Pair(lab, controller)

    def sample(join, *arguments):
        pair.boot()
        pair.joiner.sh(prepare)
        taken = seconds(join, *arguments)
        pair.require_members("n1", "n2")
        return taken

    return alternating(rounds, lambda: sample(pair.join_bare), lambda: sample(pair.join, "committed"))


def good_join(lab, controller, rounds):
    return {"A good control-plane join, in s": _good_join(lab, controller, rounds, "true")}


def no_manifests(lab, controller, rounds):
    samples = _good_join(lab, controller, rounds, "rmdir /etc/kubernetes/manifests")
    return {"The same on a host with no folder for manifests, in s": samples}


def recover(lab, controller, rounds):
    pair, wire = Pair(lab, controller), tripwire.Tripwire()

    def ours():
        pair.boot()
        wire.before["start_control_plane"] = lambda _: controller.cancel()
        with wire.on(pair.first, pair.joiner):
            assert controller.play("join", **wire.variables).report == {}
            taken = seconds(lambda: controller.play("recover").expect(cp1="unchanged", cp2="reverted"))
        pair.require_members("n1")
        return taken

    samples = alternating(rounds, lambda: seconds(pair.join, "committed"), ours)
    return {"A join of ours, and `recover` after a killed one, in s": samples}


def one_of_many(lab, controller, rounds):
    def sample(*arguments):
        return cpu_seconds(controller, 1, *arguments, others=1999)

    samples = alternating(rounds, lambda: sample("--limit=w1"), lambda: sample("-e", "cleanjoin_hosts=w1"))
    return {"One worker of 2,000 by `--limit` and by `cleanjoin_hosts`, in CPU s": samples}


def many_workers(lab, controller, rounds):
    samples = alternating(rounds, lambda: cpu_seconds(controller, 20), lambda: cpu_seconds(controller, 200))
    return {"The controller for 20 and for 200 workers, in CPU s": samples}


def _failed_join(pair, rounds, fault, outcome, cause):
    """Ours leaves all as it was, so the baseline follows it on the same hosts."""

    def ours():
        pair.boot()
        fault(pair.joiner)
        taken = seconds(pair.join, outcome, cause)
        pair.require_members("n1")
        return taken

    return alternating(rounds, lambda: seconds(pair.join_bare, fails=True), ours)


def blocked_port(lab, controller, rounds):
    def block(host):
        host.block_ports(2380)
        host.block_ports(2380, outgoing=True)

    samples = _failed_join(Pair(lab, controller), rounds, block, "refused", "peer port 2380")
    return {"The peer port is blocked, in s": samples}


def crash_loop(lab, controller, rounds):
    def spoil(host):
        patch = [{"op": "add", "path": "/spec/containers/0/command/-", "value": "--no-such-flag"}]
        host.write("/etc/kubeadm-patches/kube-apiserver1+json.json", json.dumps(patch))

    samples = _failed_join(Pair(lab, controller), rounds, spoil, "reverted", "unknown flag: --no-such-flag")
    return {"The API server crash-loops, in s": samples}


def write_pause(lab, controller, rounds):
    pair = Pair(lab, controller)
    verify = controller.write("verify.yml", [{"ansible.builtin.fail": {"msg": "on purpose"}}])

    def longest_pause(join, *arguments, **variables):
        with writing_to(pair.first, interval=0.02) as writes:
            join(*arguments, **variables)
        return writes.longest_pause

    def ours():
        pair.boot()
        return longest_pause(pair.join, "reverted", "on purpose", cleanjoin_verify_tasks=verify)

    def baseline():
        pair.boot()
        return longest_pause(pair.join_bare)

    return {"The longest pause in writes, in s": alternating(rounds, baseline, ours)}


def _workers(lab, controller, rounds, count):
    """Leaves a cluster with these workers."""
    names = [f"w{number}" for number in range(1, count + 1)]

    def sample(join):
        [first], workers = bare.cluster(lab, 1), bare.blank_hosts(lab, *range(11, 11 + count))
        controller.inventory("cp1", *names)
        taken = seconds(join, first, workers)
        observe.until("the Nodes", lambda: len(observe.nodes(first)) == count + 1)
        return taken

    def over_ssh(host, *argv, text=""):
        command = [*lab.ssh_argv(host, "deploy"), shlex.join(("sudo", *argv))]
        return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout

    def baseline(first, workers):
        document = json.dumps(bare.join_document(first, over_ssh(first, "kubeadm", "token", "create").strip()))
        with ThreadPoolExecutor(count) as pool:
            list(pool.map(lambda host: over_ssh(host, "sh", "-c", bare.JOIN_SCRIPT, text=document), workers))

    def ours(*_):
        controller.play("join").expect(cp1="unchanged", **dict.fromkeys(names, "committed"))

    return alternating(rounds, lambda: sample(baseline), lambda: sample(ours))


def two_workers(lab, controller, rounds):
    return {"2 workers at once, in s": _workers(lab, controller, rounds, 2)}


def twenty_workers(lab, controller, rounds):
    joins = _workers(lab, controller, rounds, 20)
    names = ["cp1", *(f"w{number}" for number in range(1, 20))]
    controller.inventory(*names)

    def ping():
        assert controller.ping().status == 0

    def nothing_to_do():
        controller.play("cluster").expect(**dict.fromkeys(names, "unchanged"))

    ping()  # So that neither pays for logging in.
    idle = alternating(rounds, lambda: seconds(ping), lambda: seconds(nothing_to_do))
    return {"20 workers at once, in s": joins, "`cluster` with nothing to do on 20 hosts, in s": idle}


def audit(lab, controller, rounds):
    def sample(count):
        name = f"benchmark-{count}-nodes"
        if not lab.has_snapshot(name):
            nodes.fill(*bare.cluster(lab, 1), count)
            lab.snapshot(name)
        [first] = lab.restore(name)
        observe.until("the API server", lambda: observe.is_ready(first))
        controller.inventory("cp1")
        runs = []
        with nodes.peak_memory() as peak:
            taken = seconds(lambda: runs.append(controller.play("audit")))
        assert len(runs[0].audit["rows"]) == count
        return taken, peak["megabytes"]

    few, many = (list(zip(*it, strict=True)) for it in alternating(rounds, lambda: sample(500), lambda: sample(5000)))
    return {
        "`audit` with 500 and with 5,000 Nodes, in s": (few[0], many[0]),
        "The same: the largest process, in MB": (few[1], many[1]),
    }


WORKS = {
    work.__name__: work
    for work in (
        *(good_join, no_manifests, recover, two_workers, twenty_workers, one_of_many, many_workers),
        *(audit, write_pause, blocked_port, crash_loop, backup, good_upgrade, failed_upgrade),
    )
}
