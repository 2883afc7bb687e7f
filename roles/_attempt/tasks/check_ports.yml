---
- name: Try from the control planes to reach each host that would join
  cleanjoin.k8s._dial:
  delegate_to: "{{ item | string }}"
  loop: "{{ __cleanjoin_run.control_planes }}"
  run_once: true
  failed_when: false  # A control plane that cannot call shows nothing about the others.
  register: __cleanjoin_dialed

- name: Stop listening for them
  cleanjoin.k8s._hang_up:
    name: "{{ __cleanjoin_survey.facts.listener.name | string }}"
  when: __cleanjoin_survey.facts.listener | default(none) is mapping
  failed_when: false  # The listener ends by itself too.
  register: __cleanjoin_hung_up
