---
- name: Get a token
  cleanjoin.k8s._cluster_step:
    step: invite
  delegate_to: "{{ __cleanjoin_now.helper | string }}"
  run_once: "{{ __cleanjoin_now.is_batch }}"
  no_log: true
  ignore_errors: true  # noqa: ignore-errors (the next task says why, which this one may not)
  register: __cleanjoin_invite

- name: Run k8s join-cluster
  cleanjoin.k8s._host_step:
    step: join_by_token
  register: __cleanjoin_join_by_token
