---
- name: Start the host's etcd again, since quorum needs it
  cleanjoin.k8s._host_step:
    step: restart_etcd
  ignore_errors: true  # noqa: ignore-errors (a failure goes into the outcome)
  register: __cleanjoin_restart_etcd
