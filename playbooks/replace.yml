---
- name: Remove the old identity of dead or reimaged hosts, and join them anew
  hosts: all
  become: true
  gather_facts: false
  any_errors_fatal: false
  strategy: ansible.builtin.linear
  roles:
    - role: cleanjoin.k8s._depart
      __cleanjoin_called_as: replace
  tasks:
    - name: Join them anew
      ansible.builtin.include_role:
        name: cleanjoin.k8s.join
      when: not ansible_check_mode  # The old identity is still there.
