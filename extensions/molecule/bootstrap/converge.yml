---
- name: Use the role in a play of one's own
  hosts: all
  become: true
  gather_facts: false
  roles:
    - cleanjoin.k8s.bootstrap
