---
- name: Find a helper
  ansible.builtin.import_tasks: find_helper.yml

- name: Fail without a helper
  ansible.builtin.fail:
    msg: "{{ __cleanjoin_helper.problem | string }}"
  when: __cleanjoin_helper.name == ''
