---
- name: Note the outcomes that are settled already
  ansible.builtin.set_fact:
    __cleanjoin_outcome: "{{ __cleanjoin_plan.outcomes[inventory_hostname] | default(__cleanjoin_outcome) | default({}) }}"
    __cleanjoin_strays: "{{ __cleanjoin_plan.outcomes | dict2items | rejectattr('key', 'in', __cleanjoin_run.hosts) | items2dict }}"
  changed_when: __cleanjoin_plan.outcomes[inventory_hostname].planned | default('') != ''
