---
galaxy_info:
  author: The cleanjoin.k8s maintainers
  description: Found a cluster, or leave the host as it was.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
allow_duplicates: true
