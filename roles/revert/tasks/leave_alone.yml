---
- name: Take nothing away from a host that others have built on
  ignore_errors: true  # noqa: ignore-errors (a failure goes into the outcome, and stops only what depends on it)
  block:
    - name: Let its kubelet survive a reboot
      cleanjoin.k8s._host_step:
        step: spare
      register: __cleanjoin_spare

    - name: Commit a join that is in use, if cleanjoin_in_use asks for that
      cleanjoin.k8s._cluster_step:
        step: commit_in_use
      delegate_to: "{{ __cleanjoin_now.helper | string }}"
      run_once: "{{ __cleanjoin_now.is_batch }}"
      register: __cleanjoin_commit_in_use

    - name: Close an attempt that has committed or is superseded
      ansible.builtin.import_tasks: roll_forward.yml

    - name: Close the journal of a host that is no longer the attempt's
      cleanjoin.k8s._host_step:
        step: abandon
      register: __cleanjoin_abandon
