"""Evaluate the user's variables, with the same result before ansible-core 2.19 as from then on."""

from __future__ import annotations

import ast
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ansible.errors import AnsibleError
from ansible.template import Templar

from ...module_utils._errors import Refusal
from ...module_utils._redaction import gist
from . import _size

# The older releases quote the whole template, which may hold a secret, before or after the reason.
_UNDEFINED = re.compile(r"('[^'\n]*' is undefined|'[\w. ]+' has no attribute '[^'\n]*')\W*$")
_TEMPLATE = re.compile(r"(?s)An unhandled exception occurred while templating '.*?original message: |\. String: .*")


def value_of(name: str, variables: Mapping[str, Any], templar: Templar) -> Any:
    """`variables` are the templar's, and not evaluated yet."""
    if name not in variables:
        return None
    try:
        _size.require_few(variables[name])
        return _without(variables.get("omit"), _size.limited(_evaluated(variables[name], templar)))
    except AnsibleError as error:
        undefined = _UNDEFINED.search(error.message)
        why = undefined[1] if undefined else _TEMPLATE.sub("", error.message)
        raise Refusal(f"{name} cannot be evaluated: {gist(why)}") from None
    except RecursionError:
        raise Refusal(f"{name} is nested too deeply.") from None
    except ValueError as error:
        raise Refusal(f"{name} {error}.") from None


def require_inert(what: str, text: str, templar: Templar) -> None:
    """For a host's name and an included file's path, which the older releases evaluate in spite of any mark."""
    if re.search(r"\{[{%#]", text) and templar.is_template("".join(text)):
        raise Refusal(
            f"This ansible-core takes {what} for a template. Rename it, or install ansible-core 2.19 or later."
        )


def _evaluated(given: Any, templar: Templar) -> Any:
    """With jinja2_native, the older releases make a number of the name 1e3. A copy of their templar is never native."""
    value = templar.template(given)
    if isinstance(given, str) and isinstance(value, (int, float, tuple)):
        with suppress(AnsibleError, ValueError, SyntaxError):
            text = templar.copy_with_new_env().template(given)
            return text if ast.literal_eval(text) == value else value
    return value


def _without(omit: str | None, value: Any) -> Any:
    """The older releases leave a placeholder for `omit`."""
    if not isinstance(omit, str):
        return value
    if isinstance(value, dict):
        return {key: _without(omit, it) for key, it in value.items() if it != omit}
    if isinstance(value, list):
        return [_without(omit, it) for it in value if it != omit]
    return None if value == omit else value
