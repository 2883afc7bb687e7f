---
- name: Choose the hosts
  cleanjoin.k8s._select:
    operation: backup
  run_once: true
  register: __cleanjoin_run

- name: Back up on the first control plane that can
  cleanjoin.k8s._back_up:
  delegate_to: "{{ item | string }}"
  loop: "{{ __cleanjoin_run.hosts }}"
  loop_control:
    index_var: __cleanjoin_asked
  # Within a loop, the registered variable is the result for the item before.
  when: __cleanjoin_asked == 0 or __cleanjoin_backed_up.try_the_next | default(false)
  run_once: true
  register: __cleanjoin_backed_up

- name: Note the outcomes
  cleanjoin.k8s._note_backup:
  run_once: true
  register: __cleanjoin_plan

- name: End with the report, also when there is no backup
  block:
    - name: Fail with the first error, if there was one
      cleanjoin.k8s._fail_with_outcome:

  always:
    - name: Report
      ansible.builtin.import_role:
        name: cleanjoin.k8s._attempt
        tasks_from: report
