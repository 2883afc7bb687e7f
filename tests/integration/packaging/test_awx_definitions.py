"""extensions/awx, through the real awx.awx modules and ansible-builder. AWX is a mock that keeps what it gets."""

import json
import os
import subprocess
import sys
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._input import _settings

from tests.support import manual
from tests.support.programs import CHECKOUT, awx_collection

PROGRAMS = Path(sys.executable).parent


class Api(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        if "/create_approval_template/" in url.path:  # An approval's template has no links.
            return self.answer(404, {})
        path = url.path.removeprefix("/api/v2/").replace("unified_job", "job")
        wanted = [it for it in parse_qsl(url.query) if it[0] in ("name", "identifier", "workflow_job_template")]
        found = [it for it in self.server.stored[path] if all(str(it.get(key)) == value for key, value in wanted)]
        return self.answer(200, {"count": len(found), "next": None, "results": found})

    def do_POST(self):
        path = self.path.removeprefix("/api/v2/")
        item, items = json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.server.stored[path]
        items.append(item)
        if path.count("/") > 1 and not path.endswith("/create_approval_template/"):
            return self.answer(200 if "survey" in path else 204, {})
        url = f"/api/v2/{path}{len(items)}/"
        item.update(id=len(items), url=url, related={"survey_spec": f"{url}survey_spec/"})
        return self.answer(201, {**item, "scm_revision": "", "summary_fields": {}})

    def answer(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode() if status != 204 else b"")


@pytest.fixture
def api():
    with ThreadingHTTPServer(("127.0.0.1", 0), Api) as server:
        given = {"organizations/": "Default", "inventories/": "production", "credentials/": "ssh"}
        server.stored = defaultdict(list, {path: [{"id": 1, "name": name}] for path, name in given.items()})
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def test_the_modules_accept_the_definitions_and_they_fit_the_collection(api, tmp_path):
    (tmp_path / "awx.yml").write_text(manual.example("# awx.yml"))
    (tmp_path / "extensions").symlink_to(CHECKOUT / "extensions")
    environment = {
        **{name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")},
        "ANSIBLE_COLLECTIONS_PATH": str(awx_collection()),
        "HOME": str(tmp_path),
        "CONTROLLER_HOST": f"http://127.0.0.1:{api.server_port}",
        "CONTROLLER_OAUTH_TOKEN": "any",
    }
    program, *arguments = manual.example("ansible-playbook extensions/awx").split()
    argv = [PROGRAMS / program, *arguments]
    done = subprocess.run(argv, cwd=tmp_path, env=environment, input="", capture_output=True, text=True)
    assert done.returncode == 0, done.stdout

    templates = {it["id"]: it for it in api.stored["job_templates/"]}
    for number, template in templates.items():
        assert (CHECKOUT / template["playbook"]).is_file()
        [survey] = api.stored[f"job_templates/{number}/survey_spec/"]
        defaults = {question["variable"]: question.get("default") for question in survey["spec"]}
        _settings.require_known(defaults)
        is_destructive = Path(template["playbook"]).stem in ("cleanup", "remove", "replace", "maintain")
        assert defaults.pop("cleanjoin_hosts") == (None if is_destructive else "all")
        assert _settings.parse(defaults) == _settings.Settings()

    def playbook_of(item):
        return Path(templates[item["unified_job_template"]]["playbook"]).stem

    def job_of(node):
        if api.stored[f"workflow_job_template_nodes/{node['id']}/create_approval_template/"]:
            return "approval"
        return f"{playbook_of(node)} {node.get('job_type', '')}".strip()

    def edges_of(workflow):
        nodes = api.stored["workflow_job_template_nodes/"]
        jobs = {it["id"]: job_of(it) for it in nodes if it["workflow_job_template"] == workflow["id"]}
        return {
            (job, kind, jobs[other["id"]])
            for number, job in jobs.items()
            for kind in ("success", "failure", "always")
            for other in api.stored[f"workflow_job_template_nodes/{number}/{kind}_nodes/"]
        }

    grow, upgrade = api.stored["workflow_job_templates/"]
    assert edges_of(grow) == {("preflight", "success", "join"), ("join", "failure", "recover")}
    assert edges_of(upgrade) == {
        ("upgrade check", "success", "approval"),
        ("approval", "success", "backup"),
        ("backup", "success", "upgrade"),
        ("upgrade", "failure", "recover"),
    }
    [survey] = api.stored[f"workflow_job_templates/{upgrade['id']}/survey_spec/"]
    assert "cleanjoin_kubernetes_version" in [it["variable"] for it in survey["spec"] if it["required"]]
    assert [*map(playbook_of, api.stored["schedules/"])] == ["audit", "backup"]


def test_ansible_builder_makes_a_containerfile_of_the_environment(tmp_path):
    definition = CHECKOUT / "extensions/awx/execution-environment.yml"
    subprocess.run([PROGRAMS / "ansible-builder", "create", "-f", definition, "-c", tmp_path], check=True)
    [containerfile] = tmp_path.glob("*file")
    assert "ansible-core~=2.19" in containerfile.read_text()
