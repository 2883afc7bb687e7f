import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.scenarios.rig.controller import ansible_programs
from tests.support.programs import collections_path


@pytest.fixture
def refusing_host():
    """A host's variables. Its SSH port is ours, and does not listen."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield {"ansible_host": "127.0.0.1", "ansible_port": closed.getsockname()[1]}


@pytest.fixture
def programs():
    """CLEANJOIN_ANSIBLE=2.16.3 runs these tests on that release of ansible-core."""
    return ansible_programs() if os.environ.get("CLEANJOIN_ANSIBLE") else Path(sys.executable).parent


@pytest.fixture
def ansible(tmp_path, programs):
    def run(inventory, play=(), playbook="site.yml", *arguments, programs=programs):
        (tmp_path / "hosts.json").write_text(json.dumps(inventory))
        (tmp_path / "site.yml").write_text(json.dumps([{"hosts": "all", "gather_facts": False, **dict(play)}]))
        return subprocess.run(
            [programs / "ansible-playbook", "-i", "hosts.json", playbook, *arguments],
            cwd=tmp_path,
            env={**os.environ, "ANSIBLE_COLLECTIONS_PATH": str(collections_path()), "ANSIBLE_HOME": str(tmp_path)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )

    return run
