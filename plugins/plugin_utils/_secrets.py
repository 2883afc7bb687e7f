"""Draw an attempt's credentials. They are made here, so that no module has to return one."""

from __future__ import annotations

import secrets
import string
from typing import Any

from ..module_utils._attempt.model import Secrets
from ..module_utils._kubeadm.config import Document


def token_id() -> str:
    return _characters(6)


def draw(public_half: str, documents: list[Document], snap_config: dict[str, Any]) -> Secrets:
    return Secrets(f"{public_half}.{_characters(16)}", secrets.token_hex(32), documents, snap_config)


def _characters(count: int) -> str:
    return "".join(secrets.choice(string.ascii_lowercase + string.digits) for _ in range(count))
