---
- name: Look at the survivor and the other control planes
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: look
  vars:
    __cleanjoin_operation: restore_quorum

- name: Copy etcd's data on the survivor, and run it once as a cluster of its own
  cleanjoin.k8s._restore_quorum:
  delegate_to: "{{ __cleanjoin_run.hosts[0] | default(inventory_hostname) | string }}"
  run_once: true
  register: __cleanjoin_plan

- name: End with the report, also when the host fails
  block:
    - name: Fail with the first error, if there was one
      cleanjoin.k8s._fail_with_outcome:

    - name: Save an admin kubeconfig, if one is asked for
      ansible.builtin.import_role:
        name: cleanjoin.k8s._attempt
        tasks_from: save_kubeconfig

  always:
    - name: Report
      ansible.builtin.import_role:
        name: cleanjoin.k8s._attempt
        tasks_from: report
