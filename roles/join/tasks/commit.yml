---
- name: Verify the host
  when: __cleanjoin_task.verify_tasks != ''
  block:
    - name: Wait for the Node to register
      cleanjoin.k8s._cluster_step:
        step: await_node
      delegate_to: "{{ __cleanjoin_helper.name }}"

    - name: Run the user's checks
      ansible.builtin.include_role:
        name: cleanjoin.k8s._attempt
        tasks_from: verify

- name: Let the host survive a reboot
  cleanjoin.k8s._host_step:
    step: seal
  register: __cleanjoin_sealed

- name: Commit, and revoke the credentials
  cleanjoin.k8s._cluster_step:
    step: commit
    given:
      taints: "{{ __cleanjoin_sealed.taints }}"
  delegate_to: "{{ __cleanjoin_helper.name }}"

- name: Close the host's journal
  cleanjoin.k8s._host_step:
    step: close

- name: Close the cluster's record
  cleanjoin.k8s._cluster_step:
    step: close_record
  delegate_to: "{{ __cleanjoin_helper.name }}"

- name: Note the commit
  ansible.builtin.set_fact:
    __cleanjoin_outcome: "{{ __cleanjoin_task.committed }}"
