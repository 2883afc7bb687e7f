---
- name: Note that the attempt is under way
  ansible.builtin.set_fact:
    __cleanjoin_outcome: "{{ __cleanjoin_task.cut_off }}"

# Registered, and not a fact: a fact cache would store it.
- name: Draw the attempt's credentials
  cleanjoin.k8s._draw_secrets:
    token_id: "{{ __cleanjoin_task.attempt.token_id | string }}"
  no_log: true
  register: __cleanjoin_secrets

- name: Snapshot the host, and write its journal
  cleanjoin.k8s._host_step:
    step: begin
    secrets_from: __cleanjoin_secrets
    given: "{{ {'address': __cleanjoin_task.address, 'target': __cleanjoin_plan.target} }}"
  register: __cleanjoin_begun
