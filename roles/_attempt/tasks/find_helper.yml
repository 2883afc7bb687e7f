---
- name: Find a control plane to work through
  cleanjoin.k8s._cluster_step:
    step: probe
    shared_after: "{{ __cleanjoin_probe_after | default(omit) }}"
    given:
      patient: "{{ __cleanjoin_patient | default(false) }}"
      announce: "{{ __cleanjoin_announce | default(false) }}"
  delegate_to: "{{ item }}"
  loop: "{{ __cleanjoin_plan.helpers | reject('equalto', __cleanjoin_task.name) | list + __cleanjoin_task.last_helpers | default([]) }}"
  loop_control:
    break_when: __cleanjoin_probes.usable | default(false)
  failed_when: false
  register: __cleanjoin_probes
