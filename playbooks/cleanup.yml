---
- name: Undo a failed join that was made without us
  hosts: all
  become: true
  gather_facts: false
  any_errors_fatal: false
  strategy: ansible.builtin.linear
  roles:
    - role: cleanjoin.k8s._depart
      __cleanjoin_called_as: cleanup
