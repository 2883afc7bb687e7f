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

    - name: Write down that the earlier programs are about to come back
      cleanjoin.k8s._host_step:
        step: begin_put_back
      register: __cleanjoin_begin_put_back

    - name: Have the user's tasks install the earlier programs
      ansible.builtin.include_role:
        name: cleanjoin.k8s._change
        tasks_from: install
      loop: "{{ __cleanjoin_now.installs.put_back_update }}"
      loop_control:
        loop_var: __cleanjoin_install

    - name: Put the earlier programs and files back
      cleanjoin.k8s._host_step:
        step: put_back_update
      register: __cleanjoin_put_back_update

    - name: Keep those that the host runs now, if there is no way back
      cleanjoin.k8s._host_step:
        step: keep_update
      register: __cleanjoin_keep_update

    - name: See whether a host is back from its maintenance
      ansible.builtin.import_role:
        name: cleanjoin.k8s._change
        tasks_from: await

    - name: Close the record
      ansible.builtin.import_role:
        name: cleanjoin.k8s._change
        tasks_from: close
