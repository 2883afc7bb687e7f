import socket
import subprocess

import pytest
from ansible_collections.cleanjoin.k8s.plugins.module_utils._host import listener
from ansible_collections.cleanjoin.k8s.plugins.module_utils._preflight.dialing import dial

from tests.support.programs import collections_path, oldest_python
from tests.support.waiting import until

START = """
import pathlib, sys
from ansible_collections.cleanjoin.k8s.plugins.module_utils._host import listener
listener.FOLDER = pathlib.Path(sys.argv[1])
print(listener.start([int(sys.argv[3])], int(sys.argv[2])))
"""


@pytest.fixture
def port():
    """Bound, so that nobody else is given it, in the way that still lets the listener have it."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def start(folder, lifetime, port):
    argv = [oldest_python(), "-B", "-c", START, folder, str(lifetime), str(port)]
    return subprocess.check_output(argv, cwd=collections_path(), text=True).strip()


def test_a_listener_outlives_its_module_answers_with_its_name_and_yields_the_port(tmp_path, port, monkeypatch):
    assert (listener.is_in_use(port), dial("127.0.0.1", port)) == (False, "connection refused")

    name = start(tmp_path, 600, port)

    assert listener.is_in_use(port)
    assert dial("127.0.0.1", port, name) == ""
    assert dial("127.0.0.1", port, "x" * len(name)) == "something else answers"
    monkeypatch.setattr(listener, "FOLDER", tmp_path)
    listener.end_all()
    until("the port free", lambda: not listener.is_in_use(port))


def test_the_listener_of_a_cancelled_run_ends_by_itself(tmp_path, port):
    start(tmp_path, 1, port)
    until("it end", lambda: not listener.is_in_use(port) and not any(tmp_path.iterdir()))
