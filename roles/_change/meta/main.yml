---
galaxy_info:
  author: The cleanjoin.k8s maintainers
  description: Private. Maintain, reconfigure or upgrade hosts that are in the cluster, or renew their certificates.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
allow_duplicates: true
