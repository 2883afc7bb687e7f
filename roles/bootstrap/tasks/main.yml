---
- name: Look at the hosts, and check them
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: look
  vars:
    __cleanjoin_operation: bootstrap

# The founder takes its turn in found.yml, which has a bootstrap's steps, and the rescue that takes them back.
- name: Found a cluster, if there is none
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: act
