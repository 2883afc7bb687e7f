---
- name: Look at the hosts and the cluster
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: look
  vars:
    __cleanjoin_operation: audit

- name: Line up hosts, Nodes and etcd members
  cleanjoin.k8s._audit:
  run_once: true
  register: __cleanjoin_plan

- name: Save an admin kubeconfig, if one is asked for
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: save_kubeconfig

- name: Report
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: report

- name: Fail if there is a fault
  ansible.builtin.fail:
    msg: "{{ __cleanjoin_plan.failure | string }}"
  when: __cleanjoin_plan.failure != ''
  run_once: true
