---
- name: Run the user's checks
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: users_tasks
  vars:
    __cleanjoin_which: verify
