---
# The one undo path. plugins/plugin_utils/_revert/_undo.py says which undo is due, from the results so far.
- name: Undo what the attempt did
  ignore_errors: true  # noqa: ignore-errors (a failed undo goes into the outcome, and stops only what depends on it)
  module_defaults:
    group/cleanjoin.k8s._steps:
      attempt: "{{ __cleanjoin_task.attempt }}"
  block:
    - name: Stop any step that still runs, and save the logs
      cleanjoin.k8s._host_step:
        step: fence
        given:
          unless_live: "{{ __cleanjoin_due.fence_unless_live }}"
          lease_unknown: "{{ __cleanjoin_due.lease_unknown }}"
          revisit: "{{ __cleanjoin_due.revisit }}"
          if_in_use: "{{ __cleanjoin_due.if_in_use | string }}"
      when: __cleanjoin_due.fence
      register: __cleanjoin_fence

    - name: Find a helper anew
      ansible.builtin.import_role:
        name: cleanjoin.k8s._attempt
        tasks_from: find_helper
      vars:
        __cleanjoin_patient: "{{ __cleanjoin_undone != {} }}"
      when: __cleanjoin_due.find_helper

    - name: Start the host's etcd again, if quorum needs it
      cleanjoin.k8s._host_step:
        step: revive
      when: __cleanjoin_due.revive
      register: __cleanjoin_revive

    - name: Abort the attempt, unless it has committed or is in use
      cleanjoin.k8s._cluster_step:
        step: abort
        given:
          unless_live: "{{ __cleanjoin_due.abort_unless_live }}"
          if_in_use: "{{ __cleanjoin_due.if_in_use | string }}"
          host: "{{ __cleanjoin_due.host }}"
      delegate_to: "{{ __cleanjoin_undo_helper }}"
      when: __cleanjoin_due.abort
      register: __cleanjoin_abort

    - name: Write a journal for a host that is to leave
      cleanjoin.k8s._host_step:
        step: take_over
        given:
          leaver: "{{ __cleanjoin_abort.leaver }}"
      when: __cleanjoin_due.take_over
      register: __cleanjoin_take_over

    - name: Let the kubelet run on a host that others have built on since
      cleanjoin.k8s._host_step:
        step: spare
      when: __cleanjoin_due.spare
      register: __cleanjoin_spare

    - name: Drain a Node that is in use and is to leave all the same
      cleanjoin.k8s._cluster_step:
        step: drain_again
      delegate_to: "{{ __cleanjoin_undo_helper }}"
      when: __cleanjoin_due.drain_again
      register: __cleanjoin_drain_again

    - name: Commit a join that is in use, as cleanjoin_in_use asks
      cleanjoin.k8s._cluster_step:
        step: commit_in_use
        given:
          host: "{{ __cleanjoin_due.host }}"
      delegate_to: "{{ __cleanjoin_undo_helper }}"
      when: __cleanjoin_due.commit_in_use
      register: __cleanjoin_commit_in_use

    - name: Finish a commit in the cluster
      cleanjoin.k8s._cluster_step:
        step: finish_commit
      delegate_to: "{{ __cleanjoin_undo_helper }}"
      when: __cleanjoin_due.finish_commit
      register: __cleanjoin_finish_commit

    - name: Finish a commit on the host
      cleanjoin.k8s._host_step:
        step: close
        given:
          in_use: "{{ __cleanjoin_due.is_in_use }}"
      when: __cleanjoin_due.close
      register: __cleanjoin_close

    - name: Close the record of a host that stays
      cleanjoin.k8s._cluster_step:
        step: close_record
        given:
          has_joined: "{{ __cleanjoin_due.has_joined }}"
      delegate_to: "{{ __cleanjoin_undo_helper }}"
      when: __cleanjoin_due.close_record
      register: __cleanjoin_close_record

    - name: Close the journal of a host that is no longer the attempt's
      cleanjoin.k8s._host_step:
        step: abandon
      when: __cleanjoin_due.abandon
      register: __cleanjoin_abandon

    - name: Take the host's API server out
      cleanjoin.k8s._host_step:
        step: withdraw
      when: __cleanjoin_due.withdraw
      register: __cleanjoin_withdraw

    - name: Remove the etcd member
      cleanjoin.k8s.etcd_member:
        state: absent
        id: "{{ __cleanjoin_abort.member_id | string or omit }}"
        peer_urls: ["{{ __cleanjoin_abort.peer_url | string }}"]
        wait_timeout: "{{ __cleanjoin_task.undo_timeout }}"
        _attempt: "{{ __cleanjoin_task.attempt }}"
      delegate_to: "{{ __cleanjoin_undo_helper }}"
      when: __cleanjoin_due.remove_member
      register: __cleanjoin_remove_member

    - name: Stop the kubelet and the attempt's Pods
      cleanjoin.k8s._host_step:
        step: stop
        given:
          volumes: "{{ __cleanjoin_abort.volumes | default({}) }}"
          pod_ranges: "{{ __cleanjoin_abort.pod_ranges | default([]) }}"
          in_use: "{{ __cleanjoin_due.if_in_use == 'revert' }}"
      when: __cleanjoin_due.stop
      register: __cleanjoin_stop

    - name: Revoke the attempt's credentials
      cleanjoin.k8s._cluster_step:
        step: revoke
        given:
          used_token: "{{ __cleanjoin_fence.used_token | default('') | string }}"
      delegate_to: "{{ __cleanjoin_undo_helper }}"
      when: __cleanjoin_due.revoke
      register: __cleanjoin_revoke

    - name: Look for the attempt's Node
      cleanjoin.k8s._cluster_step:
        step: find_node
        given:
          host: "{{ __cleanjoin_due.stopped_host }}"
      delegate_to: "{{ __cleanjoin_undo_helper }}"
      when: __cleanjoin_due.find_node
      register: __cleanjoin_find_node

    - name: Delete the Node and what it leaves behind
      cleanjoin.k8s.k8s_node_cleanup:
        name: "{{ __cleanjoin_find_node.name | string }}"
        uid: "{{ __cleanjoin_find_node.uid | string or omit }}"
        force: "{{ __cleanjoin_find_node.uid != '' }}"  # Its Lease is still fresh.
        wait_timeout: "{{ __cleanjoin_task.undo_timeout }}"
        # Said, so that the play's K8S_AUTH_ variables cannot lead to another cluster.
        kubeconfig: null
        context: null
        host: null
        api_key: null
        ca_cert: null
        client_cert: null
        client_key: null
        validate_certs: null
      delegate_to: "{{ __cleanjoin_undo_helper }}"
      when: __cleanjoin_due.delete_node
      register: __cleanjoin_delete_node

    - name: Have the snap remove its own member
      cleanjoin.k8s._cluster_step:
        step: leave
      delegate_to: "{{ __cleanjoin_undo_helper }}"
      when: __cleanjoin_due.leave
      register: __cleanjoin_leave

    - name: Check that nothing is left in the cluster, and release the claim
      cleanjoin.k8s._cluster_step:
        step: release
        given:
          host: "{{ __cleanjoin_due.stopped_host }}"
          is_revoked: "{{ __cleanjoin_due.is_revoked }}"
          keeps_record: "{{ __cleanjoin_due.keeps_record }}"
      delegate_to: "{{ __cleanjoin_undo_helper }}"
      when: __cleanjoin_due.release
      register: __cleanjoin_release

    - name: Move the data aside, restore files and services, and check them
      cleanjoin.k8s._host_step:
        step: restore
        given:
          cluster_is_clean: "{{ __cleanjoin_due.cluster_is_clean }}"
      when: __cleanjoin_due.restore
      register: __cleanjoin_restore

- name: Note how far the undo has come
  ansible.builtin.set_fact:
    __cleanjoin_undone: "{{ __cleanjoin_undos | cleanjoin.k8s._after_pass(__cleanjoin_task, __cleanjoin_error, __cleanjoin_undone) }}"

- name: Look again, and undo what is left
  ansible.builtin.include_tasks: undo.yml
  when: __cleanjoin_undone.again
