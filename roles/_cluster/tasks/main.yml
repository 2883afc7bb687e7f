---
- name: Look at the hosts, and check them
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: look
  vars:
    __cleanjoin_operation: "{{ __cleanjoin_called_as | default('cluster') }}"

# See the roles bootstrap and join.
- name: Found a cluster if there is none, and join those that may join
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: act
