"""Real kubeadm hosts on this machine, with no Docker engine and no image registry."""

from __future__ import annotations

import argparse
import os
import sys

from tests.lab import Lab, LabError
from tests.lab.state import require_root
from tests.support.programs import KUBERNETES_VERSION, NotGiven


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(prog="python -m tests.lab", description=__doc__)
    top.add_argument("--kubernetes", default=KUBERNETES_VERSION, metavar="VERSION", help="as conda-forge has it")
    top.add_argument("--etcd", metavar="MINOR", help="such as 3.6, from $CLEANJOIN_PROGRAMS/etcd-MINOR")
    add = top.add_subparsers(dest="action", required=True).add_parser
    add("build", help="install what the lab needs and build the hosts' system")
    add("up", help="boot hosts nN at 10.77.0.N").add_argument("numbers", metavar="N", type=int, nargs="+")
    on = add("on", help="run a command on host nN, as root")
    on.add_argument("number", metavar="N", type=int)
    on.add_argument("command", nargs=argparse.REMAINDER, help="a shell if none is given")
    ctl = add("ctl", help="run a command of this machine on the lab's network")
    ctl.add_argument("command", nargs=argparse.REMAINDER, help="a shell if none is given")
    add("off", help="cut hosts' power and keep their disks").add_argument("numbers", metavar="N", type=int, nargs="+")
    add("down", help="stop every host and delete its disk")
    add("snapshot", help="power all hosts off and save their disks").add_argument("name")
    add("restore", help="take the lab down and boot the saved hosts").add_argument("name")
    add("status", help="list the hosts and the snapshots")
    return top


def act(lab: Lab, arguments: argparse.Namespace) -> None:
    match arguments.action:
        case "build":
            print(lab.build())
        case "up":
            lab.up(*arguments.numbers)
        case "on" | "ctl":
            command = arguments.command or ["bash"]
            argv = lab.host(arguments.number).argv(*command) if arguments.action == "on" else lab.ctl_argv(command)
            os.execvp(argv[0], argv)
        case "off":
            for number in arguments.numbers:
                lab.host(number).off()
        case "down":
            lab.down()
        case "snapshot":
            lab.snapshot(arguments.name)
        case "restore":
            lab.restore(arguments.name)
        case "status":
            for host in lab.hosts():
                print(f"{host.name:<4} {host.address:<11} {'running' if host.is_running() else 'off'}")
            for name in lab.snapshots():
                print(f"snapshot {name}")


def main() -> None:
    arguments = parser().parse_args()
    try:
        require_root()
        act(Lab(kubernetes=arguments.kubernetes, etcd=arguments.etcd), arguments)
    except (LabError, NotGiven) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
