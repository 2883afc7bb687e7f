---
DOCUMENTATION:
  name: _after_pass
  short_description: Private. Sum up a pass through the undo path
  description: Used by this collection's roles, and free to change in any release.
RETURN:
  _value:
    description: Private.
