---
DOCUMENTATION:
  name: _due
  short_description: Private. Say which undos are due
  description: Used by this collection's roles, and free to change in any release.
RETURN:
  _value:
    description: Private.
