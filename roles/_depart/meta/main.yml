---
galaxy_info:
  author: The cleanjoin.k8s maintainers
  description: Private. Take hosts or members out of the cluster.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
allow_duplicates: true
