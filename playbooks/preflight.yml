---
- name: Make every check of `cluster`, and no change
  hosts: all
  become: true
  gather_facts: false
  any_errors_fatal: false
  strategy: ansible.builtin.linear
  check_mode: true
  tasks:
    - name: Rehearse it
      ansible.builtin.import_role:
        name: cleanjoin.k8s._cluster
      vars:
        __cleanjoin_called_as: preflight
