---
- name: Look at the hosts, and check them
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: look
  vars:
    __cleanjoin_operation: join

# Each control plane takes its turn in control_plane.yml, and then each batch of workers in workers.yml.
# Those files have a join's steps, and the rescue that takes them back.
- name: Join those that may join
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: act
