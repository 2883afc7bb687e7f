---
- name: Take the whole cluster apart
  hosts: all
  become: true
  gather_facts: false
  any_errors_fatal: false
  strategy: ansible.builtin.linear
  roles:
    - cleanjoin.k8s._teardown
