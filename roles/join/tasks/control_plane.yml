---
- name: Join a control plane, or leave the cluster and the host as they were
  any_errors_fatal: false
  module_defaults:
    group/cleanjoin.k8s._steps:
      attempt: "{{ __cleanjoin_task.attempt }}"
  block:
    - name: Write the journal, and take the claim
      ansible.builtin.import_tasks: claim.yml

    - name: Write the host's certificates, and start the kubelet
      cleanjoin.k8s._host_step:
        step: write_certificates
        pack_meanwhile: [cleanjoin.k8s.etcd_member, cleanjoin.k8s.learner_promote]
      register: __cleanjoin_on_host

    - name: Join etcd, unless it is external
      when: __cleanjoin_task.has_member
      block:
        - name: Add the etcd member as a learner
          cleanjoin.k8s.etcd_member:
            name: "{{ __cleanjoin_task.attempt.node_name | string }}"
            peer_urls: ["{{ __cleanjoin_on_host.peer_url | string }}"]
            wait_timeout: "{{ __cleanjoin_task.attempt.step_timeout }}"
            _attempt: "{{ __cleanjoin_task.attempt }}"
          delegate_to: "{{ __cleanjoin_helper.name | string }}"
          register: __cleanjoin_learner

        - name: Start etcd, and let it catch up
          cleanjoin.k8s._host_step:
            step: start_etcd
            given:
              initial_cluster: "{{ __cleanjoin_learner.initial_cluster | string }}"
              target: "{{ __cleanjoin_plan.target }}"

        - name: Promote the learner
          cleanjoin.k8s.learner_promote:
            id: "{{ __cleanjoin_learner.member.id | string }}"
            wait_timeout: "{{ __cleanjoin_task.attempt.step_timeout }}"
            _attempt: "{{ __cleanjoin_task.attempt }}"
          delegate_to: "{{ __cleanjoin_helper.name | string }}"

    - name: Start the API server, and register the Node
      cleanjoin.k8s._host_step:
        step: start_control_plane
      register: __cleanjoin_on_host

    - name: Verify and commit
      ansible.builtin.import_tasks: commit.yml

  rescue:
    - name: Revert the attempt
      ansible.builtin.include_role:
        name: cleanjoin.k8s.revert
        tasks_from: rescue
