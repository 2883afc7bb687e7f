---
- name: Line up hosts, Nodes and etcd members, and name the faults
  hosts: all
  become: true
  gather_facts: false
  any_errors_fatal: false
  strategy: ansible.builtin.linear
  roles:
    - cleanjoin.k8s._audit
