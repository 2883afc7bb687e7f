---
# __cleanjoin_which is join, maintenance, install or verify.
# The variable `ansible_connection` wins over the keyword, and only so can it be told that someone has set it.
- name: Note the time, and how the connection was chosen
  ansible.builtin.set_fact:
    __cleanjoin_tasks_began: "{{ now().timestamp() | string }}"
    __cleanjoin_tasks_timeout: "{{ __cleanjoin_now.attempt.tasks_timeout | string }}"
    # A change's claim ends soon after that, and another host may then be rebooting.
    __cleanjoin_tasks_end: >-
      {{ (now().timestamp() + __cleanjoin_now.attempt.tasks_timeout if __cleanjoin_now.attempt.change else '') | string }}
    __cleanjoin_by_keyword: "{{ ansible_connection == 'cleanjoin.k8s._ssh' }}"
    __cleanjoin_connection: >-
      {{ ((__cleanjoin_look_at_host if __cleanjoin_try is defined
           else __cleanjoin_begin_restore if __cleanjoin_now.attempt.kind == 'restore'
           else __cleanjoin_begin_change if __cleanjoin_now.attempt.change else __cleanjoin_begin).connection
          if ansible_connection == 'cleanjoin.k8s._ssh' else ansible_connection) | string }}
    # By the first, the etcd modules know whose claim not to wait for. By the second, a revert finds what a join has left running.
    __cleanjoin_environment: >-
      {{ {'CLEANJOIN_WITHIN_ATTEMPT': __cleanjoin_now.attempt.id}
         | combine({'CLEANJOIN_ATTEMPT': __cleanjoin_now.attempt.id} if __cleanjoin_which == 'join' else {}) }}
  connection: cleanjoin.k8s._ssh

# Ansible skips `rescue` for an unreachable host. Over our connection, a lost host is a failed task.
# Before ansible-core 2.19, the file can import others only if its path is a loop's item, and not among the host's facts.
- name: Run the user's tasks
  ansible.builtin.include_tasks:
    file: "{{ __cleanjoin_file }}"
    apply:
      timeout: &time_left >-
        {{ (__cleanjoin_tasks_timeout if __cleanjoin_tasks_end == ''
            else [1, (__cleanjoin_tasks_end | float - now().timestamp()) | round(0, 'ceil') | int] | max) | string }}
      when: &in_time __cleanjoin_tasks_end == '' or now().timestamp() < __cleanjoin_tasks_end | float
      environment: "{{ __cleanjoin_environment }}"
      connection: "{{ __cleanjoin_connection | cleanjoin.k8s._rescuable }}"
  loop: ["{{ __cleanjoin_now[__cleanjoin_which ~ '_tasks'] | string }}"]
  loop_control:
    loop_var: __cleanjoin_file
  when: __cleanjoin_by_keyword

# On a block, the variable is evaluated anew for each delegate, and gives way to a task's own.
- name: Override the variable that names the connection
  when: not __cleanjoin_by_keyword
  vars:
    ansible_connection: >-
      {{ inventory_hostname_short
         | cleanjoin.k8s._connection_of(hostvars, groups.all, inventory_hostname, hostvars[inventory_hostname].__cleanjoin_connection)
         | cleanjoin.k8s._rescuable }}
  block:
    - name: Run the user's tasks
      ansible.builtin.include_tasks:
        file: "{{ __cleanjoin_file }}"
        apply:
          timeout: *time_left
          when: *in_time
          environment: "{{ __cleanjoin_environment }}"
      loop: ["{{ __cleanjoin_now[__cleanjoin_which ~ '_tasks'] | string }}"]
      loop_control:
        loop_var: __cleanjoin_file

- name: Fail if a task was cut off, though its failure was ignored
  ansible.builtin.fail:
    msg: "{{ __cleanjoin_loss }}"
  vars:
    __cleanjoin_loss: "{{ inventory_hostname | cleanjoin.k8s._loss_since(__cleanjoin_tasks_began | float) | string }}"
  when: __cleanjoin_loss != ''

# Workers move in step, so their total would count the time that they waited for each other.
- name: Fail if the tasks took too long together
  ansible.builtin.fail:
    msg: The {{ __cleanjoin_which }} tasks took longer than cleanjoin_tasks_timeout ({{ __cleanjoin_tasks_timeout }} s).
  when:
    - __cleanjoin_now.attempt.kind != 'worker' or __cleanjoin_now.attempt.change != ''
    - now().timestamp() - __cleanjoin_tasks_began | float >= __cleanjoin_tasks_timeout | float
