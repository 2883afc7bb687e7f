---
- name: Look at the hosts
  ansible.builtin.import_tasks: look.yml

- name: Finish the host's attempt from an earlier run
  ansible.builtin.include_role:
    name: cleanjoin.k8s.revert
    tasks_from: own
  when: inventory_hostname in __cleanjoin_plan.own

- name: Look again after that
  ansible.builtin.include_tasks: survey.yml
  when: __cleanjoin_plan.own != {}
