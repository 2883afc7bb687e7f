"""Progress reaches AWX while the task runs. AWX reads a job through ansible-runner, as this does."""

import os
import sys
from pathlib import Path

import ansible_runner

from tests.support.etcd import Etcd
from tests.support.etcd_pki import Pki
from tests.support.programs import collections_path


def test_a_wait_is_told_in_the_event_stream_while_it_lasts(tmp_path):
    with Etcd("3.5", Pki(tmp_path), tmp_path) as etcd:
        [voter], learner = etcd.bootstrap(1), etcd.new_server()
        initial_cluster, told = etcd.add_learner(learner), []

        def on_event(event):
            # The task can end well only if this arrives before it ends.
            if "waiting for the etcd learner" in event.get("stdout", ""):
                told.append(event)
                if len(told) == 1:
                    etcd.start(learner, initial_cluster)

        options = {name: str(getattr(etcd.pki, name)) for name in ("ca_cert", "client_cert", "client_key")}
        options.update(endpoints=[voter.client_url], peer_urls=[learner.peer_url])
        job = ansible_runner.run(
            private_data_dir=str(tmp_path),
            playbook=[{"hosts": "cp1", "gather_facts": False, "tasks": [{"cleanjoin.k8s.learner_promote": options}]}],
            inventory=f"cp1 ansible_connection=local ansible_python_interpreter={sys.executable}",
            envvars={
                "ANSIBLE_COLLECTIONS_PATH": str(collections_path()),
                "ANSIBLE_HOME": str(tmp_path),
                "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            },
            event_handler=on_event,
            quiet=True,
        )

        assert job.status == "successful"
        assert set(etcd.roles().values()) == {"voter"}
    assert told[0]["event"] == "verbose"
    assert "cp1: [" in told[0]["stdout"]
    assert "has never started" in told[0]["stdout"]
