---
- name: Look at the survivor and the other control planes
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: choose
  vars:
    __cleanjoin_operation: restore_quorum

- name: Restore quorum on the survivor
  when: inventory_hostname in __cleanjoin_run.hosts
  block:
    - name: Copy etcd's data, and run it once as a cluster of its own
      cleanjoin.k8s._restore_quorum:
        run: "{{ __cleanjoin_run }}"
        other_surveys: "{{ __cleanjoin_other_surveys.results }}"
      register: __cleanjoin_restored

    - name: Note the outcome
      ansible.builtin.set_fact:
        __cleanjoin_outcome: "{{ __cleanjoin_restored.outcome }}"

- name: Report, and fail unless quorum is back
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: report
