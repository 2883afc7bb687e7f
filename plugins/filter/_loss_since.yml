---
DOCUMENTATION:
  name: _loss_since
  short_description: Private. Say whether a host was cut off since some moment
  description: Used by this collection's roles, and free to change in any release.
RETURN:
  _value:
    description: Private.
