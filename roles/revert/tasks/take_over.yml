---
- name: Make ready to remove the host
  ignore_errors: true  # noqa: ignore-errors (a failure goes into the outcome, and stops only what depends on it)
  block:
    - name: Write a journal for the host that is to leave
      cleanjoin.k8s._host_step:
        step: take_over
      register: __cleanjoin_take_over

    - name: Let the kubelet of a Node that is in use run on, for its drain
      cleanjoin.k8s._host_step:
        step: spare
      register: __cleanjoin_spare

    - name: Drain a Node that is in use and is to leave all the same
      cleanjoin.k8s._cluster_step:
        step: drain_again
      delegate_to: "{{ __cleanjoin_now.helper | string }}"
      register: __cleanjoin_drain_again
