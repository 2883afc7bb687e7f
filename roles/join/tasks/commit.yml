---
- name: Let the host survive a reboot
  cleanjoin.k8s._host_step:
    step: lift_guard
  register: __cleanjoin_lift_guard

- name: Commit, and revoke the credentials
  cleanjoin.k8s._cluster_step:
    step: commit
  delegate_to: "{{ __cleanjoin_now.helper | string }}"
  run_once: "{{ __cleanjoin_now.is_batch }}"
  ignore_errors: "{{ __cleanjoin_now.is_batch }}"
  register: __cleanjoin_commit

- name: Close the host's journal
  cleanjoin.k8s._host_step:
    step: close
  register: __cleanjoin_close

- name: Close the cluster's record
  cleanjoin.k8s._cluster_step:
    step: close_record
  delegate_to: "{{ __cleanjoin_now.helper | string }}"
  run_once: "{{ __cleanjoin_now.is_batch }}"
  ignore_errors: "{{ __cleanjoin_now.is_batch }}"
  register: __cleanjoin_close_record

- name: Note the commit
  cleanjoin.k8s._note_outcome:
  register: __cleanjoin_noted
