---
# For the run's own reconfiguration, and for one that an earlier run has left.
- name: Store the configuration if every host has it
  ansible.builtin.import_tasks: share.yml

- name: Otherwise take back those that have it
  ansible.builtin.import_tasks: stage.yml
  vars:
    __cleanjoin_updates: take_back
