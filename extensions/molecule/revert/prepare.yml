---
- name: Keep a failed join
  hosts: kube_node
  become: true
  gather_facts: false
  vars:
    cleanjoin_on_failure: keep
    cleanjoin_verify_tasks: tasks/reject.yml
  tasks:
    - name: Join, and expect it to fail
      block:
        - name: Join
          ansible.builtin.include_role:
            name: cleanjoin.k8s.join
      rescue:
        - name: Check that it failed for our reason
          ansible.builtin.assert:
            that: ansible_failed_result.msg is match('Rejected. .kept')

- name: See that the join was kept
  ansible.builtin.import_playbook: ../expect.yml
  vars:
    expected_nodes: [n1, n11]
    expected_members: [n1]
    expected_secrets: 1
