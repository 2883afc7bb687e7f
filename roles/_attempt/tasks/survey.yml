---
- name: Look at the hosts
  cleanjoin.k8s._survey:
    operation: "{{ __cleanjoin_operation }}"
    control_plane: "{{ inventory_hostname in __cleanjoin_run.control_planes if inventory_hostname in __cleanjoin_run.hosts else omit }}"
  when: inventory_hostname in __cleanjoin_run.hosts + __cleanjoin_run.bystanders
  register: __cleanjoin_survey

- name: Look at the inventory's other control planes
  cleanjoin.k8s._survey:
    operation: "{{ __cleanjoin_operation }}"
  delegate_to: "{{ item }}"
  loop: "{{ __cleanjoin_run.control_planes | reject('in', __cleanjoin_run.hosts) }}"
  run_once: true
  register: __cleanjoin_other_surveys
