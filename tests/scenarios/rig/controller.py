"""A controller as a user has it: ansible-core and nothing else, and the collection installed outside the checkout."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from tests.support.programs import CHECKOUT, cached, conda_packages

CONTROL_PLANES = {f"cp{number}": number for number in range(1, 6)}
WORKERS = {f"w{number}": 10 + number for number in range(1, 21)}
NUMBERS = CONTROL_PLANES | WORKERS
OLDEST, NEWEST = "2.16.0", "2.22.0"  # of ansible-core
FAIL = {"ansible.builtin.fail": {"msg": "A later check failed."}}  # a verify task


def ansible_programs(version=""):
    """By default of the release that CLEANJOIN_ANSIBLE names, or else of the one that the tests themselves run on."""
    version = version or os.environ.get("CLEANJOIN_ANSIBLE", "")

    def make(folder):
        python = conda_packages("python-3.14", "python=3.14") / "bin/python" if version == NEWEST else sys.executable
        subprocess.run([python, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "-q", f"ansible-core=={version or '2.19.*'}"], check=True)

    return cached(f"controller{version and '-'}{version}", make) / "bin"


def galaxy(*arguments, cwd):
    argv = [ansible_programs() / "ansible-galaxy", "collection", *arguments]
    environment = {**os.environ, "ANSIBLE_COLLECTIONS_PATH": str(cwd)}
    done = subprocess.run(argv, cwd=cwd, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def install_from_tarball(folder):
    galaxy("build", CHECKOUT, cwd=folder)
    galaxy("install", "--offline", next(folder.glob("*.tar.gz")), cwd=folder)
    return folder


def install_from_git(folder):
    galaxy("install", f"git+file://{CHECKOUT}", cwd=folder)
    return folder


@dataclass
class Run:
    status: int
    output: str
    report: dict
    is_recovery: bool
    audit: dict | None
    backup: dict | None = None

    @property
    def outcomes(self):
        return {name: host["outcome"] for name, host in self.report.items()}

    def expect(self, **outcomes):
        """The report must say this, and the exit status must agree with it."""
        assert self.outcomes == outcomes, self.output[-6000:]
        good = {"committed", "unchanged", "skipped", *(["reverted"] if self.is_recovery else [])}
        assert (self.status == 0) == (set(outcomes.values()) <= good), self.output[-6000:]
        return self

    def expect_faults(self, *faults):
        """Each is its kind, its subject and the playbook that is said to mend it."""
        assert self.audit, self.output[-6000:]
        found = [(it["kind"], it["subject"], re.search(r"k8s\.(\w+)", it["command"])[1]) for it in self.audit["faults"]]
        assert sorted(found) == sorted(faults), self.output[-6000:]
        assert (self.status == 0) == (not faults), self.output[-6000:]
        return self

    def summary(self):
        """The table's rows, and what is told after them. There must be just one, with no task's result after it."""
        [(text, rest)] = re.findall(
            r"(?ms)^HOST +OUTCOME\n(.*?)\n(?=ok: |changed: |\nTASK)(.*?)PLAY RECAP", self.output
        )
        assert len(re.findall(r"(?m)^(ok|changed|fatal): ", rest)) == 1, rest
        rows, _, told = text.partition("\n\n")
        return [re.split(" {2,}", row) for row in rows.splitlines()], told

    def errors(self):
        return [line for line in self.output.splitlines() if line.startswith("fatal:")]


class Controller:
    """Works in `folder`, as a user does in their project."""

    played: ClassVar[set[str]] = set()  # by any of them, outside check mode

    def __init__(self, lab, collections, folder):
        self.lab = lab
        self.collections = collections
        self.folder = folder
        self.variables = {}
        self.environment = {}
        self.ansible = ""
        self.time_limit = 900
        self.on_line = lambda line: None
        self._runs = 0
        self._running = None

    def inventory(self, *names, **host_variables):
        groups = ({name: group[name] for name in names if name in group} for group in (CONTROL_PLANES, WORKERS))
        self.lab.write_inventory(self.folder / "hosts.ini", *groups)
        (self.folder / "host_vars").mkdir(exist_ok=True)
        for name in names:
            self.write(f"host_vars/{name}.json", host_variables.get(name, {}))

    def write(self, name, data):
        """Returns the name, which is a path relative to the user's folder."""
        (self.folder / name).write_text(data if isinstance(data, str) else json.dumps(data))
        return name

    def play(self, playbook, *arguments, **variables):
        name = playbook if playbook.endswith(".yml") else f"cleanjoin.k8s.{playbook}"
        if "--check" not in arguments:
            self.played.add(playbook)
        return self._run("ansible-playbook", name, *arguments, variables=variables)

    @contextmanager
    def in_background(self, playbook, *arguments, **variables):
        """Yields the future of the run, and waits for it on leaving."""
        with ThreadPoolExecutor(1) as pool:
            yield pool.submit(self.play, playbook, *arguments, **variables)

    def colleague(self):
        """Another controller, which shares nothing with this one but a copy of its inventory and configuration."""
        folder = Path(tempfile.mkdtemp(prefix="colleague-", dir=self.folder))
        shutil.copytree(self.folder / "host_vars", folder / "host_vars")
        for name in ("hosts.ini", "kubeadm.yaml"):
            shutil.copy(self.folder / name, folder)
        other = Controller(self.lab, self.collections, folder)
        other.variables, other.time_limit = dict(self.variables), self.time_limit
        return other

    def cancel(self):
        """As AWX does it."""
        os.killpg(self._running.pid, signal.SIGKILL)

    def revert(self, pattern, *arguments):
        """The role, with no playbook."""
        words = ("--become", "-m", "include_role", "-a", "name=cleanjoin.k8s.revert")
        return self._run("ansible", pattern, *words, *arguments, variables={})

    def ping(self):
        return self._run("ansible", "all", "-m", "ping", variables={})

    def module(self, host, name, /, **options):
        return self._run("ansible", host, "-b", "-m", f"cleanjoin.k8s.{name}", "-a", json.dumps(options), variables={})

    def _run(self, program, *arguments, variables):
        report = self.folder / "report.json"
        report.unlink(missing_ok=True)
        given = {"cleanjoin_report": report.name, **self.variables, **variables}
        self._runs += 1
        log = self.folder / f"run-{self._runs}.log"
        options = ("-i", "hosts.ini", "-e", f"@{self.write('vars.json', given)}")
        argv = [ansible_programs(self.ansible) / program, *arguments, *options]
        environment = {
            **os.environ,
            "ANSIBLE_COLLECTIONS_PATH": str(self.collections),
            "ANSIBLE_HOME": str(self.folder / ".ansible"),
            "ANSIBLE_DISPLAY_SKIPPED_HOSTS": "0",
            "ANSIBLE_FORKS": "20",
            "ANSIBLE_NOCOLOR": "1",
            **self.environment,
        }
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        argv = self.lab.ctl_argv(["timeout", str(self.time_limit), *argv])
        with subprocess.Popen(argv, cwd=self.folder, env=environment, text=True, process_group=0, **streams) as process:
            self._running = process
            with log.open("w", buffering=1) as output:
                for line in process.stdout:
                    output.write(line)
                    self.on_line(line)
            status = process.wait()
        written = json.loads(report.read_text()) if report.exists() else {"hosts": {}}
        is_recovery = not {"cleanjoin.k8s.recover", "cleanjoin.k8s.cleanup", "include_role"}.isdisjoint(arguments)
        return Run(status, log.read_text(), written["hosts"], is_recovery, written.get("audit"), written.get("backup"))
