---
- name: Take the turns
  ansible.builtin.include_role:
    name: "{{ __cleanjoin_turn.entry.role }}"
    tasks_from: "{{ __cleanjoin_turn.entry.tasks }}"
  loop: "{{ __cleanjoin_plan.order[inventory_hostname] | default([]) | map('extract', __cleanjoin_plan.turns) | list }}"
  loop_control:
    loop_var: __cleanjoin_turn
    label: "{{ __cleanjoin_turn.label }}"
  vars:
    __cleanjoin_now: "{{ lookup('cleanjoin.k8s._now') }}"
