---
- name: Run the user's install tasks
  ansible.builtin.import_role:
    name: cleanjoin.k8s._attempt
    tasks_from: users_tasks
  vars:
    __cleanjoin_which: install
    cleanjoin_install_packages: "{{ __cleanjoin_install.packages }}"
    cleanjoin_install_version: "{{ __cleanjoin_install.version | string }}"
