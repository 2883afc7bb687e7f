---
- name: See both new hosts, with no token left
  ansible.builtin.import_playbook: ../expect.yml
  vars:
    expected_nodes: [n1, n11, n2]
    expected_members: [n1, n2]
    expected_secrets: 0
