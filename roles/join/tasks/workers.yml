---
# A step in the cluster runs once for the whole batch. A worker for which it has failed fails at its own next step.
- name: Join a worker, or leave the cluster and the host as they were
  any_errors_fatal: false
  block:
    - name: Snapshot the host, and write its journal
      cleanjoin.k8s._host_step:
        step: begin
      register: __cleanjoin_begin

    - name: Take the claim
      ansible.builtin.import_tasks: claim.yml

    - name: Run kubeadm join
      cleanjoin.k8s._host_step:
        step: join_worker
      register: __cleanjoin_join_worker

    - name: Commit
      ansible.builtin.import_tasks: commit.yml

  rescue:
    - name: Roll back, or forward if it has committed after all
      ansible.builtin.import_role:
        name: cleanjoin.k8s.revert
        tasks_from: finish

    - name: Fail with the first error
      cleanjoin.k8s._fail_with_outcome:
