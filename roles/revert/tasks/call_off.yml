---
- name: Keep a host whose departure has not committed
  ignore_errors: true  # noqa: ignore-errors (a failure goes into the outcome, and stops only what depends on it)
  block:
    - name: Uncordon the Node
      cleanjoin.k8s._cluster_step:
        step: revoke
      delegate_to: "{{ __cleanjoin_now.helper | string }}"
      register: __cleanjoin_revoke

    - name: Check that nothing is left in the cluster, and release the claim
      cleanjoin.k8s._cluster_step:
        step: release
      delegate_to: "{{ __cleanjoin_now.helper | string }}"
      register: __cleanjoin_release
