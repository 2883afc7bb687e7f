---
- name: Found the cluster, or leave the host as it was
  any_errors_fatal: false
  module_defaults:
    group/cleanjoin.k8s._steps:
      attempt: "{{ __cleanjoin_task.attempt }}"
  block:
    - name: Begin the attempt
      ansible.builtin.import_role:
        name: cleanjoin.k8s._attempt
        tasks_from: begin

    - name: Make sure that no other run founds a cluster
      cleanjoin.k8s._host_step:
        step: require_no_rival
      delegate_to: "{{ item | string }}"
      loop: "{{ __cleanjoin_run.control_planes | reject('equalto', inventory_hostname) }}"

    - name: Run kubeadm init, or k8s bootstrap
      cleanjoin.k8s._host_step:
        step: found

    - name: Verify the host
      ansible.builtin.include_role:
        name: cleanjoin.k8s._attempt
        tasks_from: users_tasks
      vars:
        __cleanjoin_which: verify
      when: __cleanjoin_task.verify_tasks != ''

    - name: Let the host survive a reboot
      cleanjoin.k8s._host_step:
        step: seal

    - name: Commit
      cleanjoin.k8s._host_step:
        step: close
      register: __cleanjoin_closed

    - name: Note the commit
      ansible.builtin.set_fact:
        __cleanjoin_outcome: "{{ __cleanjoin_task.committed | cleanjoin.k8s._observed(__cleanjoin_closed.lacks) }}"

  rescue:
    - name: Revert the attempt
      ansible.builtin.include_role:
        name: cleanjoin.k8s.revert
        tasks_from: rescue
