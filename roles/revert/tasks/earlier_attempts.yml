---
- name: Find the unfinished attempts
  cleanjoin.k8s._plan_recovery:
  run_once: true
  register: __cleanjoin_plan

- name: Take the turns
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: take_turns
