---
- name: Wait for the Node to register
  cleanjoin.k8s._cluster_step:
    step: await_node
  delegate_to: "{{ __cleanjoin_now.helper | string }}"
  run_once: "{{ __cleanjoin_now.is_batch }}"
  ignore_errors: "{{ __cleanjoin_now.is_batch }}"
  register: __cleanjoin_await_node

- name: Run the user's checks
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: users_tasks
  vars:
    __cleanjoin_which: verify
