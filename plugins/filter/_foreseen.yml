---
DOCUMENTATION:
  name: _foreseen
  short_description: Private. Give a departure's outcome in check mode
  description: Used by this collection's roles, and free to change in any release.
RETURN:
  _value:
    description: Private.
