---
- name: Begin the attempt
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: begin

- name: Take the claim
  ansible.builtin.import_tasks: record.yml
  vars:
    __cleanjoin_may_choose_again: "{{ __cleanjoin_task.kind == 'control_plane' }}"

- name: Go on through another helper, if the claim's holder has removed that one
  ansible.builtin.include_tasks: record.yml
  when: __cleanjoin_claimed.helper_left | default(false)
