---
- name: Look at the control planes
  cleanjoin.k8s._survey:
    operation: "{{ __cleanjoin_operation }}"
    control_plane: true
  when: inventory_hostname in __cleanjoin_run.control_planes and inventory_hostname in __cleanjoin_run.hosts
  register: __cleanjoin_survey

- name: Look at the inventory's other control planes
  cleanjoin.k8s._survey:
    operation: "{{ __cleanjoin_operation }}"
  delegate_to: "{{ item | string }}"
  loop: "{{ __cleanjoin_run.control_planes | reject('in', __cleanjoin_run.hosts) }}"
  run_once: true
  register: __cleanjoin_other_surveys

- name: Sum up their cluster
  cleanjoin.k8s._brief:
    operation: "{{ __cleanjoin_operation }}"
    run: "{{ __cleanjoin_run }}"
    other_surveys: "{{ __cleanjoin_other_surveys.results }}"
  run_once: true
  register: __cleanjoin_brief

- name: Look at the workers, and check every host that would join
  cleanjoin.k8s._survey:
    operation: "{{ __cleanjoin_operation }}"
    control_plane: "{{ inventory_hostname in __cleanjoin_run.control_planes if inventory_hostname in __cleanjoin_run.hosts else omit }}"
    brief: "{{ __cleanjoin_brief }}"
  when: inventory_hostname in __cleanjoin_brief.hosts
  register: __cleanjoin_second_survey
