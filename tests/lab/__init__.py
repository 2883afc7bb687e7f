"""Real kubeadm hosts on one Linux machine. docs/lab.md is the manual."""

from tests.lab.commands import CommandFailed, LabError
from tests.lab.host import Host
from tests.lab.lab import KUBEADM_CONFIG, Lab

__all__ = ["KUBEADM_CONFIG", "CommandFailed", "Host", "Lab", "LabError"]
