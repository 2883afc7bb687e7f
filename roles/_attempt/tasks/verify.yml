---
- name: Note the time and the connection
  ansible.builtin.set_fact:
    __cleanjoin_verify_began: "{{ now().timestamp() }}"
    __cleanjoin_connection: "{{ ansible_connection | cleanjoin.k8s._rescuable }}"

# Ansible skips `rescue` for an unreachable host. Over this connection, a lost host is a failed task.
- name: Run the verify tasks
  ansible.builtin.include_tasks:
    file: "{{ __cleanjoin_task.verify_tasks }}"
    apply:
      timeout: "{{ __cleanjoin_task.attempt.tasks_timeout }}"
      connection: "{{ __cleanjoin_connection }}"
  when: hostvars[inventory_hostname].ansible_connection is undefined

# The variable wins over the keyword.
- name: Run the verify tasks on a host whose connection the inventory names
  ansible.builtin.include_tasks:
    file: "{{ __cleanjoin_task.verify_tasks }}"
    apply:
      timeout: "{{ __cleanjoin_task.attempt.tasks_timeout }}"
      vars:
        ansible_connection: >-
          {{ inventory_hostname_short | cleanjoin.k8s._connection_of(hostvars, inventory_hostname) | cleanjoin.k8s._rescuable }}
  when: hostvars[inventory_hostname].ansible_connection is defined

# Workers move in step, so their total would count the time that they waited for each other.
- name: Fail if the verify tasks took too long together
  ansible.builtin.fail:
    msg: The verify tasks took longer than cleanjoin_tasks_timeout ({{ __cleanjoin_task.attempt.tasks_timeout }} s).
  when:
    - __cleanjoin_task.kind != 'worker'
    - now().timestamp() - __cleanjoin_verify_began > __cleanjoin_task.attempt.tasks_timeout
