---
- name: Note the time
  ansible.builtin.set_fact:
    __cleanjoin_verify_began: "{{ now().timestamp() }}"

- name: Run the verify tasks
  ansible.builtin.include_tasks:
    file: "{{ __cleanjoin_task.verify_tasks }}"
    apply:
      timeout: "{{ __cleanjoin_task.attempt.tasks_timeout }}"

# Workers move in step, so their total would count the time that they waited for each other.
- name: Fail if the verify tasks took too long together
  ansible.builtin.fail:
    msg: The verify tasks took longer than cleanjoin_tasks_timeout ({{ __cleanjoin_task.attempt.tasks_timeout }} s).
  when:
    - __cleanjoin_task.kind != 'worker'
    - now().timestamp() - __cleanjoin_verify_began > __cleanjoin_task.attempt.tasks_timeout
