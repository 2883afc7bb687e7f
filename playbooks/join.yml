---
- name: Join every host that is not in the cluster
  hosts: all
  become: true
  gather_facts: false
  any_errors_fatal: false
  strategy: ansible.builtin.linear
  roles:
    - cleanjoin.k8s.join
