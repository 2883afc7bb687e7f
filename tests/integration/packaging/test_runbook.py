"""The runbook is searched by its error texts, so each must be one that some program really has."""

import re

from tests.support.debian_programs import etcd_programs
from tests.support.programs import CHECKOUT, kubernetes_programs

TEMPLATES = {
    "Port 10250 is in use": "Port %d is in use",
    "kubelet.conf already exists": "%s already exists",
    "/var/lib/etcd is not empty": "%s is not empty",
}
# The snap's, which is not here, and an old Ansible's, for which see test_old_ansible.py.
ELSEWHERE = {'A remote with name "…" already exists', "'break_when' is not a valid attribute"}


def test_each_text_is_in_kubeadm_in_etcd_or_in_the_collection():
    rows = re.findall(r"(?m)^\| (.*?) \|", (CHECKOUT / "docs/runbook.md").read_text())
    texts = {TEMPLATES.get(it, it) for row in rows for it in row.split("`")[1::2]} - ELSEWHERE
    programs = (kubernetes_programs() / "kubeadm", etcd_programs("3.5") / "etcd", *CHECKOUT.glob("plugins/**/*.py"))

    assert len(texts) > len(TEMPLATES)
    for content in (program.read_bytes() for program in programs):
        texts = {text for text in texts if text.encode() not in content}
    assert texts == set()
