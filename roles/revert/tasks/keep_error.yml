---
# Ansible sets neither variable when an include fails, or when another host ran the failed task.
- name: Keep the first error
  ansible.builtin.set_fact:
    __cleanjoin_undone: {}
    __cleanjoin_error:
      task: "{{ ansible_failed_task.name | default('') }}"
      no_log: "{{ ansible_failed_task.no_log | default(false) }}"
      result: "{{ ansible_failed_result | default({}) }}"
  no_log: true  # The task may be a user's, and its result secret.
