---
- name: See a cluster of one, with no token left
  ansible.builtin.import_playbook: ../expect.yml
  vars:
    expected_nodes: [n1]
    expected_members: [n1]
    expected_secrets: 0
