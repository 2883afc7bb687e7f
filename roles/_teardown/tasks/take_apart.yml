---
# All hosts go through this together. Nothing but their journals changes here.
- name: Commit the teardown
  ignore_errors: true  # noqa: ignore-errors (a failure skips the rest, and is the outcome's cause)
  block:
    - name: Write the journal of the host that decides
      cleanjoin.k8s._host_step:
        step: begin_teardown
      register: __cleanjoin_begin_teardown

    - name: Write every other host's journal
      cleanjoin.k8s._host_step:
        step: enter_teardown
      register: __cleanjoin_enter_teardown

    - name: Commit, if every host has one
      cleanjoin.k8s._host_step:
        step: commit_teardown
      register: __cleanjoin_commit_teardown

- name: Take the hosts apart if that has committed, and otherwise close the journals
  ansible.builtin.import_tasks: finish.yml
