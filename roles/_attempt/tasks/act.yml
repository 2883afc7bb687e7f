---
- name: Decide what each host is to do
  cleanjoin.k8s._plan:
  run_once: true
  register: __cleanjoin_plan

- name: Carry out the plan, and report also when every host fails
  block:
    - name: Carry out the plan
      ansible.builtin.include_role:
        name: "{{ __cleanjoin_stage.entry.role }}"
        tasks_from: "{{ __cleanjoin_stage.entry.tasks }}"
      loop: "{{ __cleanjoin_plan.order[inventory_hostname] | default([]) | map('extract', __cleanjoin_plan.turns) | list }}"
      loop_control:
        loop_var: __cleanjoin_stage
        label: "{{ __cleanjoin_stage.label }}"
      vars:
        __cleanjoin_now: "{{ lookup('cleanjoin.k8s._now') }}"

  always:
    - name: Report
      ansible.builtin.import_tasks: report.yml
