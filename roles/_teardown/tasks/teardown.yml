---
- name: Look at the workers outside the limit, which may be in the cluster
  cleanjoin.k8s._survey:
    operation: teardown
  delegate_to: "{{ item | string }}"
  loop: "{{ __cleanjoin_run.left_out }}"
  run_once: true
  register: __cleanjoin_left_out

- name: Decide whether the cluster may be taken apart
  cleanjoin.k8s._plan_teardown:
  run_once: true
  register: __cleanjoin_plan

- name: Take the turn, which is take_apart.yml
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: take_turns

- name: Fail with the first error, if there was one
  cleanjoin.k8s._fail_with_outcome:
