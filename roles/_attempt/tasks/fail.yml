---
- name: Fail with the first error
  cleanjoin.k8s._fail_with_outcome:
