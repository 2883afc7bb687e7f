---
- name: Change what the hosts share, unless one has failed
  cleanjoin.k8s._share_update:
  delegate_to: "{{ item | string }}"
  loop: "{{ __cleanjoin_run.control_planes }}"
  loop_control:
    index_var: __cleanjoin_asked
  # Within a loop, the registered variable is the result for the item before.
  when: __cleanjoin_asked == 0 or __cleanjoin_shared.try_the_next | default(false)
  run_once: true
  ignore_errors: true  # noqa: ignore-errors (the next plan puts it into the report)
  register: __cleanjoin_shared
