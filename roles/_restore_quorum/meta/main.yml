---
galaxy_info:
  author: The cleanjoin.k8s maintainers
  description: Private. Make one survivor's etcd a cluster of its own.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
allow_duplicates: true
