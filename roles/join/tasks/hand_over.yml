---
- name: Have the user's tasks or the snap make the join, or leave the cluster and the host as they were
  any_errors_fatal: false
  module_defaults:
    group/cleanjoin.k8s._steps:
      attempt: "{{ __cleanjoin_task.attempt }}"
  block:
    - name: Write the journal, take the claim, and note what the cluster has
      ansible.builtin.import_tasks: claim.yml

    - name: Join by the user's tasks
      when: __cleanjoin_task.join_tasks != ''
      block:
        - name: Write down that the join goes on out of our sight
          cleanjoin.k8s._host_step:
            step: hand_over
            given: "{{ {'voters': __cleanjoin_claimed.voters | default(0)} }}"

        - name: Run the user's join
          ansible.builtin.include_role:
            name: cleanjoin.k8s._attempt
            tasks_from: users_tasks
          vars:
            __cleanjoin_which: join

        - name: Check that the host has joined
          cleanjoin.k8s._host_step:
            step: take_back

    - name: Join by the snap
      when: __cleanjoin_task.join_tasks == ''
      block:
        - name: Get a token
          cleanjoin.k8s._cluster_step:
            step: invite
          delegate_to: "{{ __cleanjoin_helper.name | string }}"
          no_log: true
          failed_when: false  # The next task says why, which this one may not.
          register: __cleanjoin_invitation

        - name: Fail without a token
          ansible.builtin.fail:
            msg: "{{ __cleanjoin_invitation.msg | string }}"
          when: __cleanjoin_invitation.text is undefined

        - name: Run k8s join-cluster
          cleanjoin.k8s._host_step:
            step: join_snap
            secrets_from: __cleanjoin_invitation

    - name: Verify and commit
      ansible.builtin.import_tasks: commit.yml
  rescue:
    - name: Revert the attempt
      ansible.builtin.include_role:
        name: cleanjoin.k8s.revert
        tasks_from: rescue
