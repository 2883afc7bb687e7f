---
DOCUMENTATION:
  name: _connection_of
  short_description: Private. Name the connection of the host that a task runs on
  description: Used by this collection's roles, and free to change in any release.
RETURN:
  _value:
    description: Private.
