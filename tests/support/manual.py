"""The manual's examples, so that tests run the very words that users read."""

import re

from tests.support.programs import CHECKOUT

PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]


def blocks():
    return [block for page in PAGES for block in re.findall(r"(?ms)^```\w*\n(.*?)^```$", page.read_text())]


def example(beginning):
    [found] = (block for block in blocks() if block.startswith(beginning))
    return found


def commands(beginning):
    return [*dict.fromkeys(line for block in blocks() for line in block.splitlines() if line.startswith(beginning))]
