---
- name: Report the outcomes
  cleanjoin.k8s._report:
    run: "{{ __cleanjoin_run }}"
    working: "{{ __cleanjoin_plan.working | default([]) }}"
    audit: "{{ __cleanjoin_plan.audit | default(omit) }}"
  run_once: true
  register: __cleanjoin_report

- name: Fail with the first error
  ansible.builtin.fail:
    msg: "{{ __cleanjoin_report.failures[inventory_hostname] }}"
  when: inventory_hostname in __cleanjoin_report.failures

- name: Save an admin kubeconfig on the controller
  cleanjoin.k8s._save_kubeconfig:
    dest: "{{ __cleanjoin_run.kubeconfig_dest }}"
  delegate_to: "{{ __cleanjoin_report.kubeconfig_source or inventory_hostname }}"
  when: __cleanjoin_report.kubeconfig_source != ''
  run_once: true
  no_log: true
