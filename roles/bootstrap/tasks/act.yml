---
- name: Plan
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: plan
  vars:
    __cleanjoin_operation: bootstrap

- name: Found the cluster
  ansible.builtin.include_tasks: found.yml
  when: __cleanjoin_task.kind == 'bootstrap'

- name: Report, and fail what did not commit
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: report
