---
- name: Wait until the teardown's run shows that it is alive, or its time is up
  cleanjoin.k8s._host_step:
    step: watch_teardown
  ignore_errors: true  # noqa: ignore-errors (without an answer, the deciding host's journal is left alone)
  register: __cleanjoin_watch_teardown
  retries: 1
  delay: 1

- name: Take the hosts apart if it has committed, and otherwise close the journals
  ansible.builtin.import_tasks: finish.yml
