---
# It gives up a little before the task is stopped, so that the error is its own.
- name: Reboot
  ansible.builtin.reboot:
    reboot_timeout: "{{ __cleanjoin_tasks_timeout | int * 9 // 10 }}"
    msg: Reboot by cleanjoin.k8s.maintain
  ignore_unreachable: true  # The next step says so, and can be rescued.
