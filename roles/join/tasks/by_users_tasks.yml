---
- name: Write down that the join goes on out of our sight
  cleanjoin.k8s._host_step:
    step: hand_over
  register: __cleanjoin_hand_over

- name: Run the user's join
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: users_tasks
  vars:
    __cleanjoin_which: join

- name: Check that the host has joined
  cleanjoin.k8s._host_step:
    step: take_back
  register: __cleanjoin_take_back
