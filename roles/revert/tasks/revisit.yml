---
- name: Take up an earlier run's attempt
  ansible.builtin.set_fact:
    __cleanjoin_task: "{{ __cleanjoin_case }}"
    __cleanjoin_undone: {}
    __cleanjoin_error: {}

- name: Wait until its run shows that it is alive, or its time is up
  ignore_errors: true  # noqa: ignore-errors (without an answer, the fence and the abort take more care)
  module_defaults:
    group/cleanjoin.k8s._steps:
      attempt: "{{ __cleanjoin_task.attempt }}"
  block:
    - name: Find a helper
      ansible.builtin.import_role:
        name: cleanjoin.k8s._attempt
        tasks_from: find_helper
      when: __cleanjoin_due.find_watcher

    - name: Watch the attempt's lease
      cleanjoin.k8s._cluster_step:
        step: watch
      delegate_to: "{{ __cleanjoin_undo_helper }}"
      when: __cleanjoin_due.watch_lease
      register: __cleanjoin_watch_lease

    - name: Watch the host's journal, for a step that outlasts the lease
      cleanjoin.k8s._host_step:
        step: watch
      when: __cleanjoin_due.watch_host
      register: __cleanjoin_watch_host

    - name: Watch the lease again, which the step after that would have renewed
      cleanjoin.k8s._cluster_step:
        step: watch
      delegate_to: "{{ __cleanjoin_undo_helper }}"
      when: __cleanjoin_due.watch_again
      register: __cleanjoin_watch_again

- name: Undo the attempt, or complete it if it has committed
  ansible.builtin.import_tasks: undo.yml
