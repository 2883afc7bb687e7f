---
- name: Take up the departure
  ansible.builtin.set_fact:
    __cleanjoin_task: "{{ __cleanjoin_turn }}"
    __cleanjoin_undone: {}
    __cleanjoin_error: {}

- name: Make sure of it, drain, and commit
  any_errors_fatal: false
  module_defaults:
    group/cleanjoin.k8s._steps:
      attempt: "{{ __cleanjoin_task.attempt }}"
      given:
        leaver: "{{ __cleanjoin_task.leaver }}"
  block:
    - name: Find a helper
      ansible.builtin.import_role:
        name: cleanjoin.k8s._attempt
        tasks_from: require_helper
      check_mode: false  # It only looks.

    - name: Make the checks of a real run, and list the Pods
      cleanjoin.k8s._cluster_step:
        step: examine
      delegate_to: "{{ __cleanjoin_helper.name }}"
      when: ansible_check_mode
      check_mode: false  # It only looks.
      register: __cleanjoin_examined

    - name: Record the departure, take the claim, and repeat the checks under it
      cleanjoin.k8s._cluster_step:
        step: claim_leaver
      delegate_to: "{{ __cleanjoin_helper.name }}"
      when: not ansible_check_mode
      register: __cleanjoin_claim

    - name: Cordon and drain the Node
      cleanjoin.k8s._cluster_step:
        step: drain
      delegate_to: "{{ __cleanjoin_helper.name }}"
      when: __cleanjoin_task.leaver.drains and not ansible_check_mode
      register: __cleanjoin_drain

    - name: Commit, which hands the member, the Node and the host to the undo path
      cleanjoin.k8s._cluster_step:
        step: commit_departure
      delegate_to: "{{ __cleanjoin_helper.name }}"
      when: not ansible_check_mode

  rescue:
    - name: Keep the first error
      ansible.builtin.include_role:
        name: cleanjoin.k8s.revert
        tasks_from: keep_error

- name: Take it all away if that has committed, and otherwise uncordon
  ansible.builtin.include_role:
    name: cleanjoin.k8s.revert
    tasks_from: undo
  when: not ansible_check_mode

- name: Note the outcome
  ansible.builtin.set_fact:
    __cleanjoin_went_well: "{{ not __cleanjoin_ending | cleanjoin.k8s._fails }}"
    __cleanjoin_outcome: "{{ __cleanjoin_outcome if __cleanjoin_task.is_stray else __cleanjoin_ending }}"
    __cleanjoin_strays: "{{ __cleanjoin_strays | combine({__cleanjoin_task.name: __cleanjoin_ending} if __cleanjoin_task.is_stray else {}) }}"
  vars:
    __cleanjoin_ending: >-
      {{ __cleanjoin_undone.outcome
         | default(__cleanjoin_task | cleanjoin.k8s._foreseen(__cleanjoin_examined | default({}), __cleanjoin_error)) }}
  changed_when: ansible_check_mode and __cleanjoin_error == {}
