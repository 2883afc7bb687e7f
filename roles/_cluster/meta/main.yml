---
galaxy_info:
  author: The cleanjoin.k8s maintainers
  description: Private. Both bootstrap and join, with one look at a cluster that exists.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
allow_duplicates: true
