---
- name: Finish every interrupted attempt
  hosts: all
  become: true
  gather_facts: false
  any_errors_fatal: false
  strategy: ansible.builtin.linear
  roles:
    - role: cleanjoin.k8s.revert
      __cleanjoin_called_as: recover
