---
- name: Finish the attempt
  ansible.builtin.import_tasks: revisit.yml
  vars:
    __cleanjoin_case: "{{ __cleanjoin_plan.own[inventory_hostname] }}"

- name: Note the outcome
  ansible.builtin.set_fact:
    __cleanjoin_outcome: "{{ __cleanjoin_undone.outcome }}"
    __cleanjoin_earlier: "{{ __cleanjoin_earlier | default([]) + [__cleanjoin_undone.outcome] }}"
