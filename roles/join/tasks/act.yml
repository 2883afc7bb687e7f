---
- name: Plan
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: plan
  vars:
    __cleanjoin_operation: join

# Each of them includes every turn, so that Ansible runs the turns in order, and acts only in its own.
- name: Join the control planes, one at a time
  ansible.builtin.include_tasks: take_turn.yml
  loop: "{{ __cleanjoin_plan.queue }}"
  loop_control:
    loop_var: __cleanjoin_turn
  when: __cleanjoin_task.kind == 'control_plane'

- name: Join the workers, all at once
  ansible.builtin.include_tasks: worker.yml
  when: __cleanjoin_task.kind == 'worker' and not __cleanjoin_task.is_handed_over

- name: Have the user's tasks or the snap join them instead
  ansible.builtin.include_tasks: hand_over.yml
  when: __cleanjoin_task.kind == 'worker' and __cleanjoin_task.is_handed_over

- name: Report, and fail what did not commit
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: report
