"""Keep credentials out of logs and messages.

`redact` is for what a program has printed. A message names a value of the user's only through `shown`, and passes on
what others say of such values only through `without` or `gist`. All of them go by `may_be_secret`.
"""

from __future__ import annotations

import base64
import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Callable

from ._errors import Refusal

STARS = "********"

_LONGEST_LINE = 255
_CREDENTIAL = re.compile(r"(?<![a-z0-9])[a-z0-9]{6}\.[a-z0-9]{16}\b|\b[0-9a-fA-F]{64}\b|\beyJ[\w+/=-]{40,}")
# A token's first half: in the names of its Secret, its user and its signature, and in kubeadm's messages.
_TOKEN_ID = re.compile(
    r"""(bootstrap-token-|system:bootstrap:|jws-kubeconfig-|(?i:token (?:with )?id) \\?")[a-z0-9]{6}\b"""
)
_SHORTEST_SECRET = 6
_URL_PASSWORD = re.compile(r"(?<=://)[^\s/:]*:\S*(?=@)")
_PEM = re.compile(r"-----BEGIN.*?(-----END[ \w]*-----|\Z)", re.DOTALL | re.IGNORECASE)
_BASE64 = re.compile(r"[A-Za-z0-9+/]{40,}")
# A mapping in YAML or JSON, a flag or a query with a credential, and a password before a host.
_CONTENT = re.compile(r"""\w["']?:[\s"'{\[]|(?i:token|password|secret|key)=|:\S*@""")
_SECRET_KEY = re.compile(r"(?i)(token|password|passphrase|secret|(certificate|access|api|secret|private).?key|-data)$")
_QUOTED = re.compile(r"""(?<!\w)(?:'[^']*'|"[^"]*"|[\[{(].*[\]})])""", re.DOTALL)


def redact(text: str) -> str:
    """Hide whatever is shaped like a token, a certificate key, a URL's password, PEM or base64."""
    for shape in (_PEM, _URL_PASSWORD, _CREDENTIAL):
        text = shape.sub(STARS, text)
    text = _TOKEN_ID.sub(rf"\1{STARS}", text)
    # A path has the letters of base64 too, but far fewer capitals.
    return _BASE64.sub(lambda run: STARS if sum(map(str.isupper, run[0])) > len(run[0]) / 4 else run[0], text)


def may_be_secret(text: str) -> bool:
    """Whether it is anything but one short line that looks like a name, a path or an address."""
    text = text.strip()
    is_one_line = len(text) <= _LONGEST_LINE and len(text.splitlines()) <= 1
    return not is_one_line or redact(text) != text or bool(_CONTENT.search(text))


def shown(value: object, spell: Callable[[object], str] = str) -> str:
    return "(hidden, as it may be a secret)" if may_be_secret(str(value)) else spell(value)


def require_path(name: str, given: str) -> None:
    """Refuse a file's content in its place. A file that exists may have any name."""
    if may_be_secret(given) and not os.path.exists(given):
        raise Refusal(f"{name} must be the path of a file, and not its content. No file has the path {shown(given)}.")


def masked(data: Any, mask: Callable[[str], str] = lambda _: STARS, key: object = "") -> Any:
    """A copy of JSON data, in which `mask` has replaced each text that may be a secret, by its shape or by its key."""
    if isinstance(data, Mapping):
        # kubeadm's extraArgs and extraEnvs are lists of a name and a value.
        return {it: masked(data[it], mask, data.get("name", it) if it == "value" else it) for it in data}
    if isinstance(data, list):
        # Ansible makes a list of a text by cutting it at each comma, also at one in a password.
        is_cut = all(isinstance(it, str) for it in data) and _URL_PASSWORD.search(",".join(data))
        return [mask(it) if is_cut else masked(it, mask, key) for it in data]
    is_secret = isinstance(data, str) and data.strip() and (_SECRET_KEY.search(str(key)) or may_be_secret(data))
    return mask(data) if is_secret else data


def without(data: Any, message: str) -> str:
    """The message without the secrets in `data`, however Python or Go has quoted them."""
    spellings: set[str] = set()

    def note(secret: str) -> str:
        for text in (secret, secret.strip(), redact(secret)):
            spellings.update((text, repr(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1]))
        return secret

    masked(data, note)
    spellings |= {repr(it)[1:-1] for it in spellings}  # Ansible quotes some twice.
    for spelling in sorted(spellings, key=len, reverse=True):
        if spelling.lower() in message.lower():
            message = re.sub(rf"(?i)(?<!\w){re.escape(spelling)}(?!\w)", STARS, message)
    return redact(message)


def without_content(item: Mapping[str, Any], message: str) -> str:
    """The message without the values of a Kubernetes Secret: as text, in base64, or as Go prints bytes."""
    values = [str(value).encode() for value in _values(item.get("stringData"))]
    for value in _values(item.get("data")):
        with suppress(ValueError):
            values.append(base64.b64decode(value))
    for value in sorted((it for it in values if len(it) >= _SHORTEST_SECRET), key=len, reverse=True):
        text = value.decode(errors="replace")
        in_base64, in_numbers = base64.b64encode(value).decode().rstrip("="), " ".join(map(str, value))
        for spelling in (text, json.dumps(text)[1:-1], in_base64, in_numbers):
            message = message.replace(spelling, STARS)
    return redact(message)


def _values(field: object) -> list[Any]:
    return [*field.values()] if isinstance(field, Mapping) else []


def gist(message: str) -> str:
    """One line of a message that may quote values which we do not have, such as those within a template."""
    line = _QUOTED.sub(lambda quote: STARS if may_be_secret(quote[0]) else quote[0], message).strip()
    return redact(line.partition("\n")[0])[: 2 * _LONGEST_LINE]
