---
- name: Choose the hosts, and survey them
  ansible.builtin.import_tasks: choose.yml

- name: Find the unfinished attempts
  cleanjoin.k8s._plan_recovery:
    operation: "{{ __cleanjoin_operation }}"
    run: "{{ __cleanjoin_run }}"
    other_surveys: "{{ __cleanjoin_other_surveys.results }}"
  run_once: true
  register: __cleanjoin_plan
