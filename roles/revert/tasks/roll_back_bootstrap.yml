---
- name: Take the new cluster away
  ignore_errors: true  # noqa: ignore-errors (a failure goes into the outcome, and stops only what depends on it)
  block:
    - name: Stop the kubelet and the attempt's Pods
      cleanjoin.k8s._host_step:
        step: stop
      register: __cleanjoin_stop

    - name: Move the data aside, restore files and services, and check them
      cleanjoin.k8s._host_step:
        step: restore
      register: __cleanjoin_restore
