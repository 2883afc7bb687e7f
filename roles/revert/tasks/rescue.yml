---
- name: Keep the first error
  ansible.builtin.import_tasks: keep_error.yml

- name: Undo the attempt
  ansible.builtin.import_tasks: undo.yml

- name: Note the outcome
  ansible.builtin.set_fact:
    __cleanjoin_outcome: "{{ __cleanjoin_undone.outcome }}"
