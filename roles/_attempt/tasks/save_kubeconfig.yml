---
- name: Save an admin kubeconfig on the controller
  cleanjoin.k8s._save_kubeconfig:
    dest: "{{ __cleanjoin_run.kubeconfig_dest | string }}"
  delegate_to: "{{ item | string }}"
  loop: "{{ lookup('cleanjoin.k8s._now', 'kubeconfig_sources').hosts }}"
  when: __cleanjoin_run.kubeconfig_dest != ''
  run_once: true
  no_log: true
