---
DOCUMENTATION:
  name: _observed
  short_description: Private. Hold a commit against the fresh looks at the host and the cluster
  description: Used by this collection's roles, and free to change in any release.
RETURN:
  _value:
    description: Private.
