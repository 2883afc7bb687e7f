---
- name: Complete what follows the commit
  ignore_errors: true  # noqa: ignore-errors (a failure goes into the outcome, and stops only what depends on it)
  block:
    - name: Finish the commit in the cluster
      cleanjoin.k8s._cluster_step:
        step: finish_commit
      delegate_to: "{{ __cleanjoin_now.helper | string }}"
      run_once: "{{ __cleanjoin_now.is_batch }}"
      register: __cleanjoin_finish_commit

    - name: Close the host's journal
      cleanjoin.k8s._host_step:
        step: close
      register: __cleanjoin_close

    - name: Close the cluster's record
      cleanjoin.k8s._cluster_step:
        step: close_record
      delegate_to: "{{ __cleanjoin_now.helper | string }}"
      run_once: "{{ __cleanjoin_now.is_batch }}"
      register: __cleanjoin_close_record
