---
- name: Look at the hosts and the cluster
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: look
  vars:
    __cleanjoin_operation: teardown

# It finishes any earlier teardown, and then goes on in teardown.yml.
- name: Tear the cluster down
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: act
