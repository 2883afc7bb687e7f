---
# Control planes that have no cluster to work through go in step, and skip the steps in the cluster.
- name: Renew a host's certificates, or leave it as it was
  any_errors_fatal: false
  block:
    - name: Take the claim
      ansible.builtin.import_tasks: claim.yml

    - name: Renew the certificates
      cleanjoin.k8s._host_step:
        step: renew
      register: __cleanjoin_renew

    - name: Restart what has the earlier ones
      cleanjoin.k8s._host_step:
        step: restart_renewed
      register: __cleanjoin_restart_renewed

    - name: Wait until it serves again
      ansible.builtin.import_tasks: await.yml

    - name: Run the user's checks
      ansible.builtin.include_tasks: verify.yml
      when: __cleanjoin_now.verify_tasks != ''

    - name: Commit
      cleanjoin.k8s._host_step:
        step: commit_renewal
      register: __cleanjoin_commit_renewal

    - name: Close the record
      ansible.builtin.import_tasks: close.yml

    - name: Note the commit
      cleanjoin.k8s._note_outcome:
      register: __cleanjoin_noted

  rescue:
    - name: Roll back, or forward if it has committed after all
      ansible.builtin.import_role:
        name: cleanjoin.k8s.revert
        tasks_from: finish
