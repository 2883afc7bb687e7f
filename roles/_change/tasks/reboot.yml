---
# It gives up before the task is stopped, so that the error is its own. Ansible pauses for up to 13 s between two tries.
- name: Reboot, and wait for the host to answer
  cleanjoin.k8s._reboot:
    reboot_timeout: "{{ [__cleanjoin_tasks_timeout | int - 25, __cleanjoin_tasks_timeout | int // 2] | max }}"
    connect_timeout: 5
    msg: Reboot by cleanjoin.k8s.maintain
