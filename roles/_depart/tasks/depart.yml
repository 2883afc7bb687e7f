---
- name: Take up the departure
  ansible.builtin.set_fact:
    __cleanjoin_task: "{{ __cleanjoin_turn }}"

- name: Commit the departure
  ansible.builtin.import_tasks: commit.yml

- name: Go on through another helper, if another run has removed that one
  ansible.builtin.include_tasks: commit.yml
  when: __cleanjoin_error.result.helper_left | default(false)

- name: Take it all away if that has committed, and otherwise uncordon
  ansible.builtin.include_role:
    name: cleanjoin.k8s.revert
    tasks_from: undo
  when: not ansible_check_mode

- name: Note the outcome
  ansible.builtin.set_fact:
    __cleanjoin_went_well: "{{ not __cleanjoin_ending | cleanjoin.k8s._fails }}"
    __cleanjoin_outcome: "{{ __cleanjoin_outcome if __cleanjoin_task.is_stray else __cleanjoin_ending }}"
    __cleanjoin_earlier: "{{ __cleanjoin_earlier | default([]) + ([] if __cleanjoin_task.is_stray else [__cleanjoin_ending]) }}"
    __cleanjoin_strays: "{{ __cleanjoin_strays | combine({__cleanjoin_task.name: __cleanjoin_ending} if __cleanjoin_task.is_stray else {}) }}"
  vars:
    __cleanjoin_ending: >-
      {{ __cleanjoin_undone.outcome
         | default(__cleanjoin_task | cleanjoin.k8s._foreseen(__cleanjoin_examined | default({}), __cleanjoin_error)) }}
  changed_when: ansible_check_mode and __cleanjoin_error == {}
