---
# For the teardown's own run, and for recover. `decide`, in plugins/module_utils/_rules/teardown.py, gives the verdict
# from the journals, and only the steps for that verdict are due.
- name: Finish the teardown
  ignore_errors: true  # noqa: ignore-errors (a failure goes into the outcome, and stops no other host)
  block:
    - name: Read the journal, and rule out a late commit
      cleanjoin.k8s._host_step:
        step: look_at_teardown
      register: __cleanjoin_look_at_teardown
      retries: 1
      delay: 1

    - name: Close the journal of a teardown that has not committed
      cleanjoin.k8s._host_step:
        step: call_off_teardown
      register: __cleanjoin_call_off_teardown
      retries: 1
      delay: 1

    - name: Stop the kubelet, and remove the Pods that have a network of their own
      cleanjoin.k8s._host_step:
        step: stop_workloads
      register: __cleanjoin_stop_workloads
      retries: 1
      delay: 1

    - name: Remove the other Pods, and with them the control plane
      cleanjoin.k8s._host_step:
        step: stop_host
      register: __cleanjoin_stop_host
      retries: 1
      delay: 1

    - name: Move the keys and data aside or wipe them, and check the host
      cleanjoin.k8s._host_step:
        step: clean_host
      register: __cleanjoin_clean_host
      retries: 1
      delay: 1

- name: Note the outcome
  cleanjoin.k8s._note_teardown:
  register: __cleanjoin_noted
