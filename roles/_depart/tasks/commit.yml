---
- name: Forget any earlier error
  ansible.builtin.set_fact:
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
      vars:
        __cleanjoin_announce: "{{ not ansible_check_mode }}"
      check_mode: false  # It then only looks.

    - name: Make the checks of a real run, and list the Pods
      cleanjoin.k8s._cluster_step:
        step: examine
      delegate_to: "{{ __cleanjoin_helper.name | string }}"
      when: ansible_check_mode
      check_mode: false  # It only looks.
      register: __cleanjoin_examined

    - name: Record the departure, take the claim, and repeat the checks under it
      cleanjoin.k8s._cluster_step:
        step: claim_leaver
      delegate_to: "{{ __cleanjoin_helper.name | string }}"
      when: not ansible_check_mode
      register: __cleanjoin_claim

    - name: Cordon and drain the Node
      cleanjoin.k8s._cluster_step:
        step: drain
      delegate_to: "{{ __cleanjoin_helper.name | string }}"
      when: __cleanjoin_task.leaver.drains and not ansible_check_mode
      register: __cleanjoin_drain

    - name: Commit, which hands the member, the Node and the host to the undo path
      cleanjoin.k8s._cluster_step:
        step: commit_departure
      delegate_to: "{{ __cleanjoin_helper.name | string }}"
      when: not ansible_check_mode

  rescue:
    - name: Keep the first error
      ansible.builtin.include_role:
        name: cleanjoin.k8s.revert
        tasks_from: keep_error
