---
- name: Look at the hosts and the cluster
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: look
  vars:
    __cleanjoin_operation: "{{ __cleanjoin_called_as | default('revert') }}"

# Each takes its turn in earlier_attempt.yml, which leads to finish.yml, as a failed join's rescue does.
- name: Finish the unfinished attempts
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: act
