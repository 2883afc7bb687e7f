---
- name: Found a cluster if the inventory has none, then join every host that is not in it
  hosts: all
  become: true
  gather_facts: false
  any_errors_fatal: false
  strategy: ansible.builtin.linear
  roles:
    - cleanjoin.k8s._cluster
