---
- name: Look at the hosts and the cluster
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: look
  vars:
    __cleanjoin_operation: "{{ __cleanjoin_called_as | default('revert') }}"

- name: Note the outcomes that are settled already
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: note_settled

- name: Finish the host's attempt
  ansible.builtin.include_tasks: own.yml
  when: inventory_hostname in __cleanjoin_plan.own

- name: Finish the cluster's half of the attempts whose hosts are not in the inventory
  ansible.builtin.include_tasks: stray.yml
  loop: "{{ __cleanjoin_plan.strays }}"
  loop_control:
    loop_var: __cleanjoin_case
    label: "{{ __cleanjoin_case.name }}"
  when: inventory_hostname in __cleanjoin_run.hosts[:1]

- name: Report, and fail what is not finished
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: report
