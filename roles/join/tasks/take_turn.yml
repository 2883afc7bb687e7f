---
# Before ansible-core 2.19, a file whose name depends on the host cannot import others.
- name: Join this control plane, unless the one before it has failed
  ansible.builtin.include_tasks: control_plane.yml
  when: __cleanjoin_may_go and not __cleanjoin_task.is_handed_over

- name: Have the user's tasks or the snap join it instead
  ansible.builtin.include_tasks: hand_over.yml
  when: __cleanjoin_may_go and __cleanjoin_task.is_handed_over
