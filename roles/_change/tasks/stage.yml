---
- name: Decide whose turn it is
  cleanjoin.k8s._plan_updates:
    stage: "{{ __cleanjoin_updates | string }}"
  run_once: true
  register: __cleanjoin_plan

- name: Take the turns
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: take_turns
