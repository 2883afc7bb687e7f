"""What the kubelet's log, as text or as JSON, says of a static Pod that is not there, or of its Node. No I/O."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

_NO_CONTAINER = re.compile(
    r"(?:CreateContainer(?:Config)?Error|CreatePodSandboxError|ErrImage\w+|InvalidImageName|ImageInspectError): .*"
    r"|MountVolume\.SetUp failed .*|Could not process manifest file.*|Failed to admit pod.*"
)
_NO_NODE = re.compile(
    r"(?:Unable to register node|Failed while requesting a signed certificate|certificate request was not signed).*"
)
# A kubelet asks for its Node while it still has no certificate, and calls its own API server before that is up.
_USUAL = re.compile(r"system:anonymous|connection refused")
_MAY_PASS = re.compile(r"(?i)deadline exceeded|timeout|timed out|cancell?ed|reserve|reset by peer|too many|unavailable")
_IS_REFUSED = re.compile(r"denied|is invalid|not allowed|x509: ")
_WIDTH = 600


@dataclass(frozen=True)
class Complaint:
    text: str
    times: int
    may_pass: bool


def about_component(lines: Iterable[str], name: str) -> Complaint | None:
    is_its = re.compile(rf'[/"]{name}(?:-|\.yaml)').search
    found = [it[0] for it in map(_NO_CONTAINER.search, filter(is_its, lines)) if it]
    return Complaint(_plain(found[-1]), len(found), bool(_MAY_PASS.search(found[-1]))) if found else None


def about_node(lines: Iterable[str]) -> Complaint | None:
    found: list[str] = []
    for line in lines:
        if "Successfully registered node" in line:
            found = []
        elif (it := _NO_NODE.search(line)) and not _USUAL.search(line):
            found.append(it[0])
    return Complaint(_plain(found[-1]), len(found), not _IS_REFUSED.search(found[-1])) if found else None


def _plain(text: str) -> str:
    """Errors that wrap errors quote the quotes."""
    text = re.sub(r'"[ ,]"?(?:pod|podUID|node|logger|v)"?[=:].*', "", text)
    return re.sub(r'\\*"', "", re.sub(r'"[ ,]"?err"?[=:]', ": ", text))[:_WIDTH]
