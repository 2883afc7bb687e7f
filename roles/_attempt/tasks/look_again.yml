---
- name: Choose the hosts
  cleanjoin.k8s._select:
    operation: "{{ __cleanjoin_stage.operation | string }}"
    again: true
  run_once: true
  register: __cleanjoin_run

- name: Look at them
  ansible.builtin.import_tasks: survey.yml
