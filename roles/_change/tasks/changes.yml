---
- name: Decide which hosts take the change
  cleanjoin.k8s._plan_changes:
  run_once: true
  register: __cleanjoin_plan

- name: Take the turns
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: take_turns
