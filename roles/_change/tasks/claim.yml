---
- name: Check the host, and keep a copy of what will change
  cleanjoin.k8s._host_step:
    step: begin_change
  register: __cleanjoin_begin_change

- name: Find a control plane to work through
  cleanjoin.k8s._cluster_step:
    step: probe_change
  delegate_to: "{{ item | string }}"
  loop: "{{ __cleanjoin_now.helpers }}"
  loop_control:
    index_var: __cleanjoin_asked
  # Within a loop, the registered variable is the result for the item before.
  when: __cleanjoin_asked == 0 or __cleanjoin_probe_change.try_the_next | default(false)
  ignore_errors: true  # noqa: ignore-errors (the next step says why none can act)
  register: __cleanjoin_probe_change

- name: Record the change, take the claim, and repeat the checks under it
  cleanjoin.k8s._cluster_step:
    step: claim_change
  delegate_to: "{{ __cleanjoin_now.helper | string }}"
  register: __cleanjoin_claim_change
