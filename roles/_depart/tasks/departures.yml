---
- name: Look at the workers outside the limit, which may depend on a control plane that leaves
  cleanjoin.k8s._survey:
    operation: "{{ __cleanjoin_run.operation | string }}"
  delegate_to: "{{ item | string }}"
  loop: "{{ __cleanjoin_run.left_out }}"
  run_once: true
  register: __cleanjoin_left_out

- name: Decide what is to go
  cleanjoin.k8s._plan_departures:
  run_once: true
  register: __cleanjoin_plan

- name: Take the turns
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: take_turns

- name: Fail with the first error, if there was one
  cleanjoin.k8s._fail_with_outcome:
