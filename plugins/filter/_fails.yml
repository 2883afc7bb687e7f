---
DOCUMENTATION:
  name: _fails
  short_description: Private. Say whether an outcome fails the run
  description: Used by this collection's roles, and free to change in any release.
RETURN:
  _value:
    description: Private.
