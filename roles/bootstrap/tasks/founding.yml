---
- name: Check the ports
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: check_ports

- name: Decide who founds the cluster
  cleanjoin.k8s._plan_joins:
    operation: bootstrap
  run_once: true
  register: __cleanjoin_plan

- name: Take the turns
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: take_turns
