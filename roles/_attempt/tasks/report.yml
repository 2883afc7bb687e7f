---
- name: Report how each host has ended
  cleanjoin.k8s._report:
  throttle: 1  # so that the summary, which the last host prints, comes last
  register: cleanjoin_result
