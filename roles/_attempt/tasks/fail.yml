---
- name: Fail with the first error, if there was one
  cleanjoin.k8s._fail_with_outcome:
