from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
attributes:
  check_mode:
    description: Says what would change, and changes nothing.
  diff_mode:
    description: Shows what changed, or would change.
  idempotent:
    description: A second run with the same options changes nothing.
"""
