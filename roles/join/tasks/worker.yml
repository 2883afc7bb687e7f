---
- name: Join a worker, or leave the cluster and the host as they were
  any_errors_fatal: false
  module_defaults:
    group/cleanjoin.k8s._steps:
      attempt: "{{ __cleanjoin_task.attempt }}"
  block:
    - name: Write the journal, and take the claim
      ansible.builtin.import_tasks: claim.yml

    - name: Run kubeadm join
      cleanjoin.k8s._host_step:
        step: join_worker
      register: __cleanjoin_on_host

    - name: Verify and commit
      ansible.builtin.import_tasks: commit.yml

  rescue:
    - name: Revert the attempt
      ansible.builtin.include_role:
        name: cleanjoin.k8s.revert
        tasks_from: rescue
