---
- name: Maintain a host, which stays cordoned unless it comes back
  any_errors_fatal: false
  block:
    - name: Take the claim
      ansible.builtin.import_tasks: claim.yml

    - name: Cordon and drain the Node
      cleanjoin.k8s._cluster_step:
        step: drain_host
      delegate_to: "{{ __cleanjoin_now.helper | string }}"
      register: __cleanjoin_drain_host

    - name: Make sure that etcd can spare the host, and move its leadership
      cleanjoin.k8s._cluster_step:
        step: begin_maintenance
      delegate_to: "{{ __cleanjoin_now.helper | string }}"
      register: __cleanjoin_begin_maintenance

    - name: Reboot, or run the user's tasks
      ansible.builtin.import_role:
        name: cleanjoin.k8s._attempt
        tasks_from: users_tasks
      vars:
        __cleanjoin_which: maintenance

    - name: Wait until it serves again
      ansible.builtin.import_tasks: await.yml

    - name: Run the user's checks
      ansible.builtin.include_tasks: verify.yml
      when: __cleanjoin_now.verify_tasks != ''

    - name: Commit
      cleanjoin.k8s._cluster_step:
        step: commit_maintenance
      delegate_to: "{{ __cleanjoin_now.helper | string }}"
      register: __cleanjoin_commit_maintenance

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
