---
- name: Look at the hosts, and check them
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: preflight
  vars:
    __cleanjoin_operation: join

- name: Join those that may join
  ansible.builtin.import_tasks: act.yml
