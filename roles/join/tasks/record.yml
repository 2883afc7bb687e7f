---
- name: Find a helper
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: require_helper
  vars:
    __cleanjoin_probe_after: begin
    __cleanjoin_announce: true

- name: Record the attempt in the cluster, and issue its credentials
  cleanjoin.k8s._cluster_step:
    step: claim
    shared_after: begin
    may_choose_again: "{{ __cleanjoin_may_choose_again | default(false) }}"
    secrets_from: __cleanjoin_secrets
    given: "{{ {'peer_url': __cleanjoin_begun.peer_url, 'configuration': __cleanjoin_plan.target.configuration} }}"
  delegate_to: "{{ __cleanjoin_helper.name | string }}"
  register: __cleanjoin_claimed
