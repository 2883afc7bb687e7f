---
- name: See what would change on each host
  cleanjoin.k8s._examine_update:
  register: __cleanjoin_examined

- name: Check the plan
  cleanjoin.k8s._plan_updates:
    stage: check
  run_once: true
  register: __cleanjoin_plan

- name: In check mode, make the checks of each host's turn
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: take_turns

- name: Pull the images, and download the packages
  cleanjoin.k8s._examine_update:
    prepare: true
  register: __cleanjoin_prepared
