---
- name: Look at the control planes
  cleanjoin.k8s._survey:
    operation: "{{ __cleanjoin_run.operation | string }}"
    control_plane: "{{ true if item == inventory_hostname and item in __cleanjoin_run.hosts else omit }}"
  delegate_to: "{{ item | string }}"
  delegate_facts: true
  loop: "{{ __cleanjoin_run.looks[inventory_hostname] | default([]) }}"
  register: __cleanjoin_first_survey

- name: Look at the workers, and check any host that is to join
  cleanjoin.k8s._survey_the_rest:
    operation: "{{ __cleanjoin_run.operation | string }}"
    control_plane: "{{ inventory_hostname in __cleanjoin_run.control_planes if inventory_hostname in __cleanjoin_run.hosts else omit }}"
  register: __cleanjoin_survey
