"""An attempt's credentials. They are made here, so that no module has to return one, and no variable holds one."""

from __future__ import annotations

import hmac
import secrets
import string

from ..module_utils._rules.attempt import Secrets

_ALPHABET = string.ascii_lowercase + string.digits


def new_seed() -> str:
    return secrets.token_hex(32)


def token_id() -> str:
    return "".join(secrets.choice(_ALPHABET) for _ in range(6))


def derive(seed: str, attempt_id: str, public_half: str) -> Secrets:
    """The host's step and the cluster's, which run in different forks, come to the same."""
    digest = hmac.digest(seed.encode(), attempt_id.encode(), "sha512")
    secret_half = "".join(_ALPHABET[int.from_bytes(digest[it : it + 2], "big") % 36] for it in range(0, 32, 2))
    return Secrets(f"{public_half}.{secret_half}", certificate_key=digest[32:].hex())
