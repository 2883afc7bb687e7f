---
# Before ansible-core 2.19, a file whose name depends on the host can import others only if it is a loop's item.
- name: Take this turn if it is the host's, unless the one before it has failed
  ansible.builtin.include_role:
    name: "{{ __cleanjoin_own.role }}"
    tasks_from: "{{ __cleanjoin_own.tasks }}"
  loop: "{{ __cleanjoin_now.own_turn }}"
  loop_control:
    loop_var: __cleanjoin_own
    label: "{{ __cleanjoin_own.tasks }}"
