---
- name: Report the outcomes
  cleanjoin.k8s._report:
    run: "{{ __cleanjoin_run }}"
    working: "{{ __cleanjoin_plan.working | default([]) }}"
    cautions: "{{ __cleanjoin_plan.cautions | default({}) }}"
    audit: "{{ __cleanjoin_plan.audit | default(omit) }}"
    more_follows: "{{ __cleanjoin_more_follows | default(false) }}"
  run_once: true
  register: __cleanjoin_report

- name: End with the table, also when every host fails
  block:
    - name: Fail with the first error
      ansible.builtin.fail:
        msg: "{{ __cleanjoin_report.failures[inventory_hostname] | string }}"
      when: inventory_hostname in __cleanjoin_report.failures

    - name: Save an admin kubeconfig on the controller
      cleanjoin.k8s._save_kubeconfig:
        dest: "{{ __cleanjoin_run.kubeconfig_dest | string }}"
      delegate_to: "{{ (__cleanjoin_report.kubeconfig_source or inventory_hostname) | string }}"
      when: __cleanjoin_report.kubeconfig_source != '' and __cleanjoin_called_as | default('') != 'preflight'
      run_once: true
      no_log: true

  always:
    - name: Show how each host has ended
      cleanjoin.k8s._show:
        text: "{{ __cleanjoin_report.table | string }}"
      when: __cleanjoin_report.table != ''
      run_once: true
