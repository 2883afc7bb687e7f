---
DOCUMENTATION:
  name: _play_hosts
  short_description: Private. Narrow a play to the hosts that cleanjoin_hosts names
  description: Used by this collection's roles, and free to change in any release.
RETURN:
  _value:
    description: Private.
