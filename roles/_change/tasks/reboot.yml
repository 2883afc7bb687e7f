---
# It gives up a little before the task is stopped, so that the error is its own.
- name: Reboot, and wait for the host to answer
  cleanjoin.k8s._reboot:
    reboot_timeout: "{{ __cleanjoin_tasks_timeout | int * 9 // 10 }}"
    connect_timeout: 5
    msg: Reboot by cleanjoin.k8s.maintain
