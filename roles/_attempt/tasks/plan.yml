---
- name: Choose the hosts
  cleanjoin.k8s._select:
  run_once: true
  register: __cleanjoin_run

- name: Look at the hosts
  cleanjoin.k8s._survey:
    operation: "{{ __cleanjoin_operation }}"
    control_plane: "{{ inventory_hostname in __cleanjoin_run.control_planes }}"
  when: inventory_hostname in __cleanjoin_run.hosts
  register: __cleanjoin_survey

- name: Look at the inventory's other control planes
  cleanjoin.k8s._survey:
  delegate_to: "{{ item }}"
  loop: "{{ __cleanjoin_run.control_planes | reject('in', __cleanjoin_run.hosts) }}"
  run_once: true
  register: __cleanjoin_other_surveys

- name: Decide what each host is to do
  cleanjoin.k8s._plan:
    operation: "{{ __cleanjoin_operation }}"
    run: "{{ __cleanjoin_run }}"
    other_surveys: "{{ __cleanjoin_other_surveys.results }}"
  run_once: true
  register: __cleanjoin_plan

- name: Take the host's part of the plan
  ansible.builtin.set_fact:
    __cleanjoin_task: "{{ __cleanjoin_plan.tasks[inventory_hostname] | default({'kind': ''}) }}"
    __cleanjoin_outcome: "{{ __cleanjoin_plan.tasks[inventory_hostname].outcome | default(__cleanjoin_outcome) | default({}) }}"
  changed_when: __cleanjoin_plan.tasks[inventory_hostname].outcome.planned | default('') != ''
