"""Open what ansible-vault has encrypted, with the run's secrets."""

from __future__ import annotations

import json
from pathlib import Path

from ansible.parsing.dataloader import DataLoader
from ansible.parsing.vault import is_encrypted


def opened(ciphertext: str, loader: DataLoader) -> str:
    """By way of YAML, since no other public call does it in every release of ansible-core."""
    return str(loader.load(f"!vault {json.dumps(ciphertext)}", show_content=False))


def text_of(path: str, loader: DataLoader) -> str:
    content = Path(path).read_bytes()
    text = content.decode(errors="surrogateescape")
    return opened(text, loader) if is_encrypted(content) else text
