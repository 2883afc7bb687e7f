---
# The one undo path, for a rescue, for recover and for a host that leaves or has taken a change.
# `decide`, in plugins/module_utils/_rules/decision.py, gives the verdict from the two looks:
#
#   It has not committed           remove_member.yml, for a control plane, and roll_back.yml
#   A join has committed           roll_forward.yml
#   A departure has committed      take_over.yml, and the same as for a join that has not
#   Quorum needs the host's etcd   restart_etcd.yml
#   It is in use, or superseded    leave_alone.yml
#   It is a change, of any verdict end_change.yml
#   Its run is alive, or too little is known: nothing is touched
- name: Finish the attempt
  vars:
    __cleanjoin_try: 1
  block: &try
    - name: Stop any step that still runs, save the logs, and look at the host
      cleanjoin.k8s._host_step:
        step: look_at_host
      ignore_errors: true  # noqa: ignore-errors (the cluster's half goes ahead without the host)
      register: __cleanjoin_look_at_host

    - name: Look at the cluster, and rule out a late commit
      cleanjoin.k8s._cluster_step:
        step: look_at_cluster
      delegate_to: "{{ item | string }}"
      loop: "{{ __cleanjoin_now.helpers }}"
      loop_control:
        index_var: __cleanjoin_asked
      # Within a loop, the registered variable is the result for the item before.
      when: __cleanjoin_asked == 0 or __cleanjoin_look_at_cluster.try_the_next | default(false)
      run_once: "{{ __cleanjoin_now.is_batch }}"
      ignore_errors: true  # noqa: ignore-errors (the host's half may go ahead without the cluster)
      register: __cleanjoin_look_at_cluster

    - name: Act on the verdict
      ansible.builtin.include_role:
        name: cleanjoin.k8s.revert
        tasks_from: "{{ __cleanjoin_list }}"
      loop: "{{ __cleanjoin_now.lists }}"
      loop_control:
        loop_var: __cleanjoin_list

    - name: Note the outcome, and fail if another try may leave less
      cleanjoin.k8s._note_outcome:
      register: __cleanjoin_noted

  rescue:
    - name: Try again, through a helper that is chosen anew
      vars:
        __cleanjoin_try: 2
      block: *try
      rescue:
        - name: Try a last time, if quorum has just come back
          vars:
            __cleanjoin_try: 3
          block: *try
