---
- name: Lift any cordon of ours, and release the claim
  cleanjoin.k8s._cluster_step:
    step: close_change
  delegate_to: "{{ __cleanjoin_now.helper | string }}"
  register: __cleanjoin_close_change
