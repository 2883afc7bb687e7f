---
- name: Make sure of it, drain, and commit
  ignore_errors: true  # noqa: ignore-errors (a failure skips the rest, and is the outcome's cause)
  block:
    - name: Find a control plane to work through
      cleanjoin.k8s._cluster_step:
        step: probe
      delegate_to: "{{ item | string }}"
      loop: "{{ __cleanjoin_now.helpers }}"
      loop_control:
        index_var: __cleanjoin_asked
      # Within a loop, the registered variable is the result for the item before.
      when: __cleanjoin_asked == 0 or __cleanjoin_probe.try_the_next | default(false)
      register: __cleanjoin_probe

    - name: Record the departure, take the claim, and repeat the checks under it
      cleanjoin.k8s._cluster_step:
        step: claim_leaver
      delegate_to: "{{ __cleanjoin_now.helper | string }}"
      register: __cleanjoin_claim_leaver

    - name: Cordon and drain the Node
      cleanjoin.k8s._cluster_step:
        step: drain
      delegate_to: "{{ __cleanjoin_now.helper | string }}"
      register: __cleanjoin_drain

    - name: Commit to the removal of the member and the Node
      cleanjoin.k8s._cluster_step:
        step: commit_departure
      delegate_to: "{{ __cleanjoin_now.helper | string }}"
      register: __cleanjoin_commit_departure
