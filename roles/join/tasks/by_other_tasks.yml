---
- name: Have the user's tasks or the snap make the join, or leave the cluster and the host as they were
  any_errors_fatal: false
  block:
    - name: Snapshot the host, and write its journal
      cleanjoin.k8s._host_step:
        step: begin
      register: __cleanjoin_begin

    - name: Take the claim
      ansible.builtin.import_tasks: claim.yml

    - name: Go on through another helper, if the claim's holder has removed that one
      ansible.builtin.include_tasks: claim.yml
      when: __cleanjoin_now.helper_left and not __cleanjoin_now.is_batch

    - name: Join by the user's tasks
      ansible.builtin.include_tasks: by_users_tasks.yml
      when: __cleanjoin_now.join_tasks != ''

    - name: Join by the snap
      ansible.builtin.include_tasks: by_token.yml
      when: __cleanjoin_now.join_tasks == ''

    - name: Run the user's checks
      ansible.builtin.include_tasks: verify.yml
      when: __cleanjoin_now.verify_tasks != ''

    - name: Commit
      ansible.builtin.import_tasks: commit.yml

  rescue:
    - name: Roll back, or forward if it has committed after all
      ansible.builtin.import_role:
        name: cleanjoin.k8s.revert
        tasks_from: finish

    - name: Fail with the first error
      cleanjoin.k8s._fail_with_outcome:
