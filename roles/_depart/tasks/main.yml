---
- name: Look at the hosts and the cluster
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: look
  vars:
    __cleanjoin_operation: "{{ __cleanjoin_called_as }}"

# Each takes its turn in depart.yml.
- name: Take out what is to leave
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: act
