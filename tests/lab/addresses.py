"""What a host's number decides."""

from __future__ import annotations

import hashlib

NUMBERS = range(1, 51)
MACHINE = 254  # The real machine's place on the lab's network.


def hostname(number: int) -> str:
    return f"n{number}"


def address(number: int) -> str:
    return f"10.77.0.{number}"


def address6(number: int) -> str:
    return f"fd77::{number}"


def mac(number: int) -> str:
    return f"02:77:00:00:00:{number:02x}"


def machine_id(number: int) -> str:
    return hashlib.sha256(hostname(number).encode()).hexdigest()[:32]
