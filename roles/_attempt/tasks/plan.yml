---
- name: Decide what each host is to do
  cleanjoin.k8s._plan:
    operation: "{{ __cleanjoin_operation }}"
    run: "{{ __cleanjoin_run }}"
    other_surveys: "{{ __cleanjoin_other_surveys.results }}"
    dialed: "{{ __cleanjoin_dialed.results }}"
    recovery: "{{ __cleanjoin_plan.outcomes }}"
  run_once: true
  register: __cleanjoin_plan

- name: Take the host's part of the plan
  ansible.builtin.set_fact:
    __cleanjoin_task: "{{ __cleanjoin_plan.tasks[inventory_hostname] | default({'kind': ''}) }}"
    __cleanjoin_outcome: "{{ __cleanjoin_plan.tasks[inventory_hostname].outcome | default(__cleanjoin_outcome) | default({}) }}"
  changed_when:
    - __cleanjoin_plan.tasks[inventory_hostname].outcome.planned | default('') != ''
    - __cleanjoin_called_as | default('') != 'preflight'
