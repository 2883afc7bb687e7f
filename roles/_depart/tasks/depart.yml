---
- name: Commit the departure
  ansible.builtin.import_tasks: commit.yml

- name: Go on through another helper, if another run has removed that one
  ansible.builtin.include_tasks: commit.yml
  when: __cleanjoin_now.helper_left

- name: Take it all away if that has committed, and otherwise uncordon
  ansible.builtin.import_role:
    name: cleanjoin.k8s.revert
    tasks_from: finish
