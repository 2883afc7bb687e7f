---
- name: Join this control plane, unless the one before it has failed
  ansible.builtin.include_tasks: "{{ 'hand_over.yml' if __cleanjoin_task.is_handed_over else 'control_plane.yml' }}"
  when:
    - __cleanjoin_turn == inventory_hostname
    - __cleanjoin_task.after is undefined or hostvars[__cleanjoin_task.after].__cleanjoin_outcome.outcome == 'committed'
