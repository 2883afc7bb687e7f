---
- name: Look at the hosts, and finish their earlier attempts
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: settle
  vars:
    __cleanjoin_operation: "{{ __cleanjoin_called_as }}"

- name: Look at the workers outside the limit, which may depend on a control plane that leaves
  cleanjoin.k8s._survey:
    operation: "{{ __cleanjoin_called_as }}"
  delegate_to: "{{ item | string }}"
  loop: "{{ __cleanjoin_run.left_out }}"
  run_once: true
  register: __cleanjoin_left_out

- name: Decide what is to go
  cleanjoin.k8s._plan_departures:
    operation: "{{ __cleanjoin_called_as }}"
    run: "{{ __cleanjoin_run }}"
    other_surveys: "{{ __cleanjoin_other_surveys.results }}"
    left_out: "{{ __cleanjoin_left_out.results }}"
    recovery: "{{ __cleanjoin_plan.outcomes }}"
  run_once: true
  register: __cleanjoin_plan

- name: Note the outcomes that are settled already
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: note_settled

# Each host with a turn includes every turn, so that Ansible runs them in order, and acts only in its own.
- name: Take them out, one at a time
  ansible.builtin.include_tasks: take_turn.yml
  loop: "{{ __cleanjoin_plan.queue }}"
  loop_control:
    loop_var: __cleanjoin_turn
    label: "{{ __cleanjoin_turn.name }}"
  when: inventory_hostname in __cleanjoin_plan.runners

- name: Report, and fail what has not left
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: report
  vars:
    __cleanjoin_more_follows: "{{ __cleanjoin_called_as == 'replace' and not ansible_check_mode }}"
