"""The tarball, as Galaxy's importer and the documentation's linter judge it."""

import json
import os
import subprocess
import sys
import tarfile

import pytest

from tests.scenarios.rig.controller import install_from_tarball
from tests.support.programs import cached, digest

pytestmark = pytest.mark.xdist_group("galaxy")

TOOLS = ("galaxy-importer==0.4.44", "antsibull-docs==2.28.0", "ansible-core==2.19.*")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return install_from_tarball(tmp_path_factory.mktemp("galaxy"))


@pytest.fixture
def tool(tmp_path):
    def install(folder):  # Apart, since the importer wants an older ansible-lint than ours.
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "-q", *TOOLS], check=True)

    programs = cached(f"galaxy-tools-{digest(*TOOLS)}", install) / "bin"
    environment = {**os.environ, "PATH": f"{programs}:{os.environ['PATH']}", "ANSIBLE_HOME": str(tmp_path)}

    def run(*argv):
        done = subprocess.run(argv, cwd=tmp_path, env=environment, input="", capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


def test_it_holds_only_what_users_need(built):
    with tarfile.open(*built.glob("*.tar.gz")) as tarball:
        names = tarball.getnames()
    assert {name.partition("/")[0] for name in names} == {
        *("MANIFEST.json", "FILES.json", "README.md", "CHANGELOG.md", "LICENSE"),
        *("docs", "extensions", "meta", "playbooks", "plugins", "roles"),
    }
    assert [name for name in names if "molecule" in name or name.endswith(".pyc")] == []


@pytest.mark.exhaustive
def test_the_importer_accepts_it(built, tool, tmp_path):
    output = tool("python", "-m", "galaxy_importer.main", *built.glob("*.tar.gz"))
    assert "ERROR" not in output
    contents = json.loads((tmp_path / "importer_result.json").read_text())["contents"]
    assert {(it["content_type"], it["name"]) for it in contents} >= {("module", "etcd_member"), ("role", "join")}


@pytest.mark.exhaustive
def test_the_documentations_linter_accepts_it(built, tool):
    options = ("--plugin-docs", "--validate-collection-refs=dependent")
    tool("antsibull-docs", "lint-collection-docs", *options, built / "ansible_collections/cleanjoin/k8s")
