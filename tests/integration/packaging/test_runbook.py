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


def missing(heading, files):
    section = (CHECKOUT / "docs/runbook.md").read_text().split(f"## {heading}\n")[1].partition("\n## ")[0]
    rows = re.findall(r"(?m)^\| (.*?) \|", section)
    texts = {TEMPLATES.get(it, it) for row in rows for it in row.split("`")[1::2]} - ELSEWHERE
    assert texts
    for content in (file.read_bytes() for file in files):
        texts = {text for text in texts if text.encode() not in content}
    return texts


def test_the_texts_of_kubeadm_and_etcd():
    assert missing("From kubeadm or etcd", [kubernetes_programs() / "kubeadm", etcd_programs("3.5") / "etcd"]) == set()


def test_our_own():
    assert missing("From this collection", CHECKOUT.glob("plugins/**/*.py")) == set()
