---
- name: Make every check of `cluster`, and no change
  hosts: "{{ 'all' if ansible_limit is defined else cleanjoin_hosts | default(none) | cleanjoin.k8s._play_hosts(groups) | string }}"
  become: true
  gather_facts: false
  any_errors_fatal: false
  strategy: ansible.builtin.linear
  check_mode: true
  roles:
    - role: cleanjoin.k8s._cluster
      __cleanjoin_called_as: preflight
