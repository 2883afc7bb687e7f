---
- name: End a change to a host that stays
  ignore_errors: true  # noqa: ignore-errors (a failure goes into the outcome, and stops only what depends on it)
  block:
    - name: Put the earlier certificates back
      cleanjoin.k8s._host_step:
        step: put_back_certificates
      register: __cleanjoin_put_back_certificates

    - name: Keep those that the host has now, if it depends on them
      cleanjoin.k8s._host_step:
        step: keep_certificates
      register: __cleanjoin_keep_certificates

    - name: See whether a host is back from its maintenance
      ansible.builtin.import_role:
        name: cleanjoin.k8s._change
        tasks_from: await

    - name: Close the record
      ansible.builtin.import_role:
        name: cleanjoin.k8s._change
        tasks_from: close
