---
- name: Reject the host
  ansible.builtin.fail:
    msg: Rejected.
