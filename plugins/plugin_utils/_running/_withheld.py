"""Keep the secrets of the cluster's stored configuration out of variables, which become tasks' arguments.

Each gives way to a stand-in, until it is sent to the private module. Meanwhile it lies in the private folder that
Ansible makes for each run, and deletes after it.
"""

from __future__ import annotations

import json
import re
import uuid
from pathlib import Path
from typing import Any

import yaml
from ansible import constants

from ...module_utils._redaction import masked

_PREFIX = "cleanjoin-withheld-"


def withhold(configuration: str) -> str:
    document = yaml.safe_load(configuration)
    harmless = masked(document, put_aside)
    return configuration if harmless == document else str(yaml.safe_dump(harmless))


def restored(data: Any) -> Any:
    """With what its stand-ins stand for."""
    text = json.dumps(data, default=str)
    return json.loads(re.sub(rf'"({_PREFIX}[0-9a-f]{{32}})"', lambda it: _file(it[1]).read_text(), text))


def put_aside(secret: Any) -> str:
    name = _PREFIX + uuid.uuid4().hex
    _file(name).write_text(json.dumps(secret, default=str))
    return name


def _file(name: str) -> Path:
    return Path(constants.DEFAULT_LOCAL_TMP, name)
