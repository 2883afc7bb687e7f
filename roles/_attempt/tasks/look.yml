---
- name: Choose the hosts
  cleanjoin.k8s._select:
    operation: "{{ __cleanjoin_operation }}"
  run_once: true
  register: __cleanjoin_run

- name: Look at them
  ansible.builtin.import_tasks: survey.yml
