---
DOCUMENTATION:
  name: _helper
  short_description: Private. Name the control plane that passed the probe
  description: Used by this collection's roles, and free to change in any release.
RETURN:
  _value:
    description: Private.
