---
- name: Reconfigure the control planes, and then the workers
  ansible.builtin.import_tasks: stage.yml
  vars:
    __cleanjoin_updates: hosts

- name: Store the configuration, or take the hosts back
  ansible.builtin.import_tasks: end_reconfiguration.yml
