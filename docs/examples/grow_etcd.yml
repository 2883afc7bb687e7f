---
# Grows an etcd cluster that systemd runs, with the modules alone. The first host of the group `etcd` is in it already.
# The others have etcd's unit, settings and certificates, all but the two settings that name the cluster.
- name: Add each host to etcd, or leave the cluster and the host as they were
  hosts: etcd[1:]
  become: true
  gather_facts: false
  serial: 1
  vars:
    seed: "{{ groups.etcd[0] }}"
    peer_url: https://{{ ansible_host }}:2380
    data: /var/lib/etcd/default/member
    drop_in: /etc/systemd/system/etcd.service.d/cluster.conf
  module_defaults:
    group/cleanjoin.k8s.etcd:
      endpoints: [https://127.0.0.1:2379]
      ca_cert: /etc/etcd/pki/ca.crt
      client_cert: /etc/etcd/pki/healthcheck-client.crt
      client_key: /etc/etcd/pki/healthcheck-client.key
      wait_timeout: "{{ patience | default(120) }}"
  tasks:
    - name: List the members
      cleanjoin.k8s.etcd_member_info:
      delegate_to: "{{ seed }}"
      register: before

    # The rescue must never meet a voter, or data, that it did not make.
    - name: Leave a voter alone
      ansible.builtin.meta: end_host
      when: peer_url in before.members | rejectattr('is_learner') | map(attribute='peer_urls') | flatten

    - name: Refuse a host with data, unless it is the learner of an interrupted run
      ansible.builtin.stat:
        path: "{{ data }}"
      register: old_data
      failed_when: old_data.stat.exists and peer_url not in before.members | map(attribute='peer_urls') | flatten

    - name: Join
      block:
        - name: Add a learner
          cleanjoin.k8s.etcd_member:
            name: "{{ inventory_hostname }}"
            peer_urls: ["{{ peer_url }}"]
          delegate_to: "{{ seed }}"
          register: learner

        - name: Tell etcd of its cluster
          ansible.builtin.copy:
            dest: "{{ drop_in }}"
            mode: "0644"
            content: |
              [Service]
              Environment=ETCD_INITIAL_CLUSTER={{ learner.initial_cluster }}
              Environment=ETCD_INITIAL_CLUSTER_STATE=existing

        - name: Start etcd
          ansible.builtin.systemd_service:
            name: etcd
            state: started
            enabled: true  # Once it is a voter, quorum may need it after a reboot.
            daemon_reload: true
            no_block: true  # The next task waits, for as long as it advances.

        - name: Promote the learner
          cleanjoin.k8s.learner_promote:
            id: "{{ learner.member.id }}"
          delegate_to: "{{ seed }}"

      rescue:
        # First, while its etcd still runs. If this fails, the rest must not happen.
        - name: Remove the member
          cleanjoin.k8s.etcd_member:
            peer_urls: ["{{ peer_url }}"]
            state: absent
          delegate_to: "{{ seed }}"

        - name: Forget the cluster
          ansible.builtin.file:
            path: "{{ drop_in }}"
            state: absent

        - name: Stop etcd
          ansible.builtin.systemd_service:
            name: etcd
            state: stopped
            enabled: false
            daemon_reload: true

        - name: Move the data aside, since a removed member's cannot be used again
          ansible.builtin.command:
            argv: [mv, "{{ data }}", "{{ data }}.removed-{{ now(fmt='%s') }}"]
            removes: "{{ data }}"

        - name: Fail with the first error
          ansible.builtin.fail:
            msg: "{{ ansible_failed_task.name }}: {{ ansible_failed_result.msg }}"
