---
- name: Move etcd, one member after another
  ansible.builtin.import_tasks: stage.yml
  vars:
    __cleanjoin_updates: etcd

- name: Upgrade one control plane after another
  ansible.builtin.import_tasks: stage.yml
  vars:
    __cleanjoin_updates: control_planes

- name: Upgrade the addons, and store the version
  ansible.builtin.import_tasks: share.yml

- name: Upgrade the workers, in batches
  ansible.builtin.import_tasks: stage.yml
  vars:
    __cleanjoin_updates: workers
