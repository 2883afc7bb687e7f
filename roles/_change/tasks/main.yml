---
- name: Look at the hosts and the cluster
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: look
  vars:
    __cleanjoin_operation: "{{ __cleanjoin_called_as }}"

# Each takes its turn in maintain.yml, renew.yml or update.yml.
- name: Change one host after another
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: act
