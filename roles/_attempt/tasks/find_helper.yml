---
- name: Find a control plane to work through
  cleanjoin.k8s._cluster_step:
    step: probe
    shared_after: "{{ __cleanjoin_probe_after | default(omit) }}"
    given:
      patient: "{{ __cleanjoin_patient | default(false) }}"
      announce: "{{ __cleanjoin_announce | default(false) }}"
  delegate_to: "{{ item | string }}"
  loop: "{{ __cleanjoin_plan.helpers | reject('equalto', __cleanjoin_task.name) | list + __cleanjoin_task.last_helpers | default([]) }}"
  loop_control:
    index_var: __cleanjoin_asked
  # Within the loop, the registered variable is the result of the one before.
  when: __cleanjoin_asked == 0 or not (__cleanjoin_probes.usable | default(false) or __cleanjoin_probes.skipped | default(false))
  failed_when: false
  register: __cleanjoin_probes
