---
- name: Take this one out, unless a host that had to leave before it has failed
  ansible.builtin.include_tasks: depart.yml
  when:
    - __cleanjoin_turn.runner == inventory_hostname
    - __cleanjoin_turn.after is undefined or hostvars[__cleanjoin_turn.after].__cleanjoin_went_well | default(false)
