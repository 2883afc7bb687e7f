---
- name: Found a cluster
  ansible.builtin.import_role:
    name: cleanjoin.k8s.bootstrap
    tasks_from: act
  vars:
    __cleanjoin_more_follows: true

- name: Check the other hosts against it
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: preflight
  vars:
    __cleanjoin_operation: join
