---
- name: Remove the etcd members that nothing accounts for
  hosts: all
  become: true
  gather_facts: false
  any_errors_fatal: false
  strategy: ansible.builtin.linear
  roles:
    - role: cleanjoin.k8s._depart
      __cleanjoin_called_as: reconcile
