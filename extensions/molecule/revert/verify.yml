---
- name: See the cluster as it was
  ansible.builtin.import_playbook: ../expect.yml
  vars:
    expected_nodes: [n1]
    expected_members: [n1]
    expected_secrets: 0
