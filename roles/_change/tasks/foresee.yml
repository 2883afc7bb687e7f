---
- name: Make the checks of a real run, and list the Pods
  cleanjoin.k8s._cluster_step:
    step: examine_change
  delegate_to: "{{ item | string }}"
  loop: "{{ __cleanjoin_now.helpers }}"
  loop_control:
    index_var: __cleanjoin_asked
  # Within a loop, the registered variable is the result for the item before.
  when: __cleanjoin_asked == 0 or __cleanjoin_examine_change.try_the_next | default(false)
  ignore_errors: true  # noqa: ignore-errors (a failure is the outcome's cause)
  register: __cleanjoin_examine_change

- name: Note what a real run would do
  cleanjoin.k8s._note_outcome:
  register: __cleanjoin_noted
