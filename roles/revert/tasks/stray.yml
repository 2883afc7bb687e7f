---
- name: Finish the attempt
  ansible.builtin.import_tasks: revisit.yml

- name: Note the outcome
  ansible.builtin.set_fact:
    __cleanjoin_strays: "{{ __cleanjoin_strays | combine({__cleanjoin_task.name: __cleanjoin_undone.outcome}) }}"
