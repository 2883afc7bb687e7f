---
- name: Keep the first error
  cleanjoin.k8s._keep_error:
  register: __cleanjoin_error

- name: Note that nothing is undone yet
  ansible.builtin.set_fact:
    __cleanjoin_undone: {}
