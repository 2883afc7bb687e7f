---
- name: Join every host that is not in the cluster
  hosts: all
  become: true
  gather_facts: false
  strategy: ansible.builtin.linear
  roles:
    - cleanjoin.k8s.join
