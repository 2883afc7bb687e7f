---
- name: Find a control plane to work through
  cleanjoin.k8s._cluster_step:
    step: probe
  delegate_to: "{{ item | string }}"
  loop: "{{ __cleanjoin_now.helpers }}"
  loop_control:
    index_var: __cleanjoin_asked
  # Within a loop, the registered variable is the result for the item before.
  when: __cleanjoin_asked == 0 or __cleanjoin_probe.try_the_next | default(false)
  run_once: "{{ __cleanjoin_now.is_batch }}"
  ignore_errors: true  # noqa: ignore-errors (the next step says why none can act)
  register: __cleanjoin_probe

- name: Record the attempt in the cluster, and issue its credentials
  cleanjoin.k8s._cluster_step:
    step: claim
  delegate_to: "{{ __cleanjoin_now.helper | string }}"
  run_once: "{{ __cleanjoin_now.is_batch }}"
  ignore_errors: "{{ __cleanjoin_now.is_batch }}"
  failed_when: __cleanjoin_claim.failed and not __cleanjoin_claim.helper_left | default(false)
  register: __cleanjoin_claim
