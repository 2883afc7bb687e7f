---
- name: Find a control plane to work through
  cleanjoin.k8s._cluster_step:
    step: probe
  delegate_to: "{{ item }}"
  loop: "{{ __cleanjoin_plan.helpers | reject('equalto', inventory_hostname) }}"
  loop_control:
    break_when: __cleanjoin_probes.usable | default(false)
  failed_when: false
  register: __cleanjoin_probes
