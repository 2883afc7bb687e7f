---
galaxy_info:
  author: The cleanjoin.k8s maintainers
  description: Join hosts to a cluster, or leave the cluster and the host as they were.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
allow_duplicates: true
