---
DOCUMENTATION:
  name: _rescuable
  short_description: Private. Put the rescuable connection in the place of ssh
  description: Used by this collection's roles, and free to change in any release.
RETURN:
  _value:
    description: Private.
