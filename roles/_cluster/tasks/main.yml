---
- name: Look at the hosts, and check them
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: preflight
  vars:
    __cleanjoin_operation: cluster

- name: Found a cluster, if there is none
  ansible.builtin.include_tasks: found.yml
  when: __cleanjoin_brief.target is none

- name: Join those that may join
  ansible.builtin.import_role:
    name: cleanjoin.k8s.join
    tasks_from: act
