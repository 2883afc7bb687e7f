---
- name: Look at the hosts and the cluster
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: choose
  vars:
    __cleanjoin_operation: audit

- name: Line up hosts, Nodes and etcd members
  cleanjoin.k8s._audit:
    run: "{{ __cleanjoin_run }}"
    other_surveys: "{{ __cleanjoin_other_surveys.results }}"
  run_once: true
  register: __cleanjoin_plan

- name: Note that nothing has changed
  ansible.builtin.set_fact:
    __cleanjoin_outcome: {outcome: unchanged}
  when: inventory_hostname in __cleanjoin_run.hosts

- name: Report
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: report

- name: Fail if there is a fault
  ansible.builtin.fail:
    msg: "{{ __cleanjoin_plan.failure | string }}"
  when: __cleanjoin_plan.failure != ''
  run_once: true
