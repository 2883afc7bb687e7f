---
- name: Found the cluster, or leave the host as it was
  any_errors_fatal: false
  block:
    - name: Snapshot the host, and write its journal
      cleanjoin.k8s._host_step:
        step: begin
      register: __cleanjoin_begin

    - name: Make sure that no other run founds a cluster
      cleanjoin.k8s._host_step:
        step: require_no_rival
      delegate_to: "{{ item | string }}"
      loop: "{{ __cleanjoin_run.control_planes | reject('equalto', inventory_hostname) }}"

    - name: Run kubeadm init, or k8s bootstrap
      cleanjoin.k8s._host_step:
        step: found
      register: __cleanjoin_found

    - name: Run the user's checks
      ansible.builtin.include_role:
        name: cleanjoin.k8s._attempt
        tasks_from: users_tasks
      vars:
        __cleanjoin_which: verify
      when: __cleanjoin_now.verify_tasks != ''

    - name: Let the host survive a reboot
      cleanjoin.k8s._host_step:
        step: lift_guard
      register: __cleanjoin_lift_guard

    - name: Commit
      cleanjoin.k8s._host_step:
        step: close
      register: __cleanjoin_close

    - name: Note the commit
      cleanjoin.k8s._note_outcome:
      register: __cleanjoin_noted

  rescue:
    - name: Roll back, or forward if it has committed after all
      ansible.builtin.import_role:
        name: cleanjoin.k8s.revert
        tasks_from: finish

    - name: Fail with the first error
      cleanjoin.k8s._fail_with_outcome:
