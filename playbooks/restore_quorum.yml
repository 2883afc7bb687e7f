---
- name: Bring quorum back when a majority is gone for good
  hosts: all
  become: true
  gather_facts: false
  any_errors_fatal: false
  strategy: ansible.builtin.linear
  roles:
    - cleanjoin.k8s._restore_quorum
