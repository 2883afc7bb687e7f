---
- name: Found a cluster if the inventory has none
  hosts: all
  become: true
  gather_facts: false
  any_errors_fatal: false
  strategy: ansible.builtin.linear
  roles:
    - cleanjoin.k8s.bootstrap
