"""A project's sync and its jobs, as AWX's source makes them. The jobs go through the real ansible-runner."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from tests.scenarios.rig.controller import Run, ansible_programs
from tests.support.programs import CHECKOUT


def copy_repository(folder):
    """Without what git ignores."""
    listed = subprocess.check_output(["git", "ls-files", "-co", "--exclude-standard", "-z"], cwd=CHECKOUT, text=True)
    for name in filter(lambda name: (CHECKOUT / name).is_file(), listed.split("\0")):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(CHECKOUT / name, folder / name)
    return folder


class Project:
    def __init__(self, lab, source, inventory):
        self._lab, self._source, self._inventory = lab, source, inventory
        self._environment = {
            **os.environ,
            "PATH": f"{ansible_programs()}:{os.environ['PATH']}",
            "ANSIBLE_COLLECTIONS_PATH": f"{source}-collections",
            "ANSIBLE_HOME": f"{source}-home",
        }
        sync = ["ansible-galaxy", "collection", "install", "-r", "collections/requirements.yml"]
        subprocess.run(sync, cwd=source, env=self._environment, input="", capture_output=True, text=True, check=True)

    def run(self, playbook, *, check=False, cancel_after=None, **answers):
        """From a copy of its own. The report is that of the job's artifacts."""
        folder = Path(tempfile.mkdtemp(prefix=f"job-{playbook}-", dir=self._source.parent))
        shutil.copytree(self._source, folder / "project")
        (folder / "env").mkdir()
        # AWX has no answer of a survey evaluated.
        unsafe = "".join(f"{name}: !unsafe {json.dumps(answer)}\n" for name, answer in answers.items())
        (folder / "env/extravars").write_text(unsafe or "{}")
        (folder / "env/envvars").write_text(yaml.safe_dump({"ANSIBLE_NOCOLOR": "1"}))
        argv = [Path(sys.executable).with_name("ansible-runner"), "run", folder, "--ident=job"]
        argv += [f"--playbook=playbooks/{playbook}.yml", f"--inventory={self._inventory}"]
        argv += ["--cmdline=--check"] if check else []
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
        with subprocess.Popen(self._lab.ctl_argv(argv), env=self._environment, **streams) as runner:
            if cancel_after:
                cancel_after()
                runner.terminate()  # It then kills the job, as it does for AWX.
        shutil.rmtree(folder / "project")

        job = folder / "artifacts/job"
        events = [json.loads(file.read_text()) for file in job.glob("job_events/*.json")]
        stats = [event["event_data"] for event in events if event["event"] == "playbook_on_stats"]
        report = stats[0]["artifact_data"].get("cleanjoin", {}) if stats else {}
        output, status = (job / "stdout").read_text(), int((job / "rc").read_text())
        run = Run(status, output, report.get("hosts", {}), playbook == "recover", report.get("audit"))
        run.events, run.ending = json.dumps(events), (job / "status").read_text()
        return run
