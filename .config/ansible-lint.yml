---
profile: production
strict: true
skip_list:
  # Variables carry the collection's prefix, because all the roles share them.
  - var-naming[no-role-prefix]
