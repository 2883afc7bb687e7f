---
- name: Wait until the host serves
  cleanjoin.k8s._host_step:
    step: await_host
  register: __cleanjoin_await_host

- name: Wait until the cluster sees that too
  cleanjoin.k8s._cluster_step:
    step: await_return
  delegate_to: "{{ __cleanjoin_now.helper | string }}"
  register: __cleanjoin_await_return
