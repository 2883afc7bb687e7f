---
- name: Verify the host
  when: __cleanjoin_task.verify_tasks != ''
  block:
    - name: Wait for the Node to register
      cleanjoin.k8s._cluster_step:
        step: await_node
        shared_after: join_worker
      delegate_to: "{{ __cleanjoin_helper.name | string }}"

    - name: Run the user's checks
      ansible.builtin.include_role:
        name: cleanjoin.k8s._attempt
        tasks_from: users_tasks
      vars:
        __cleanjoin_which: verify

- name: Let the host survive a reboot
  cleanjoin.k8s._host_step:
    step: seal
  register: __cleanjoin_on_host
