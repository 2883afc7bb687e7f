---
- name: Note the time and the connection
  ansible.builtin.set_fact:
    __cleanjoin_verify_began: "{{ now().timestamp() }}"
    __cleanjoin_connection: "{{ ansible_connection }}"

# The variable `ansible_connection` wins over the keyword, and only so can it be told that someone has set it.
- name: Find out how the connection was chosen
  ansible.builtin.set_fact:
    __cleanjoin_by_keyword: "{{ ansible_connection == 'cleanjoin.k8s._ssh' }}"
  connection: cleanjoin.k8s._ssh

# Ansible skips `rescue` for an unreachable host. Over our connection, a lost host is a failed task.
- name: Run the verify tasks
  ansible.builtin.include_tasks:
    file: "{{ __cleanjoin_task.verify_tasks }}"
    apply:
      timeout: "{{ __cleanjoin_task.attempt.tasks_timeout }}"
      connection: "{{ __cleanjoin_connection | cleanjoin.k8s._rescuable }}"
  when: __cleanjoin_by_keyword

# On a block, the variable is evaluated anew for each delegate, and gives way to a task's own.
- name: Override the variable that names the connection
  when: not __cleanjoin_by_keyword
  vars:
    ansible_connection: >-
      {{ inventory_hostname_short
         | cleanjoin.k8s._connection_of(hostvars, inventory_hostname, hostvars[inventory_hostname].__cleanjoin_connection)
         | cleanjoin.k8s._rescuable }}
  block:
    - name: Run the verify tasks
      ansible.builtin.include_tasks:
        file: "{{ __cleanjoin_task.verify_tasks }}"
        apply:
          timeout: "{{ __cleanjoin_task.attempt.tasks_timeout }}"

- name: Fail if a check was cut off, though its failure was ignored
  ansible.builtin.fail:
    msg: "{{ __cleanjoin_loss }}"
  vars:
    __cleanjoin_loss: "{{ inventory_hostname | cleanjoin.k8s._loss_since(__cleanjoin_verify_began) }}"
  when: __cleanjoin_loss != ''

# Workers move in step, so their total would count the time that they waited for each other.
- name: Fail if the verify tasks took too long together
  ansible.builtin.fail:
    msg: The verify tasks took longer than cleanjoin_tasks_timeout ({{ __cleanjoin_task.attempt.tasks_timeout }} s).
  when:
    - __cleanjoin_task.kind != 'worker'
    - now().timestamp() - __cleanjoin_verify_began > __cleanjoin_task.attempt.tasks_timeout
