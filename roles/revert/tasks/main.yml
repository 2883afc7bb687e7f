---
- name: Look at the hosts, and plan
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: plan
  vars:
    __cleanjoin_operation: revert

- name: Finish the host's attempt
  ansible.builtin.include_tasks: undo.yml
  vars:
    __cleanjoin_error: {}
  when: __cleanjoin_task.kind != ''

- name: Report, and fail what is not finished
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: report
