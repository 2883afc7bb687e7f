---
galaxy_info:
  author: The cleanjoin.k8s maintainers
  description: Finish a host's unfinished attempt, by reverting it unless it has committed.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
allow_duplicates: true
