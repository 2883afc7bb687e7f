---
- name: Join a control plane, or leave the cluster and the host as they were
  any_errors_fatal: false
  block:
    - name: Snapshot the host, and write its journal
      cleanjoin.k8s._host_step:
        step: begin
      register: __cleanjoin_begin

    - name: Take the claim
      ansible.builtin.import_tasks: claim.yml

    - name: Go on through another helper, if the claim's holder has removed that one
      ansible.builtin.include_tasks: claim.yml
      when: __cleanjoin_now.helper_left

    - name: Write the host's certificates, and start the kubelet
      cleanjoin.k8s._host_step:
        step: write_certificates
      register: __cleanjoin_write_certificates

    - name: Join etcd, unless it is external
      when: __cleanjoin_now.add_learner != {}
      block:
        - name: Add the etcd member as a learner
          cleanjoin.k8s.etcd_member:
            name: "{{ __cleanjoin_now.attempt.node_name | string }}"
            peer_urls: ["{{ __cleanjoin_now.add_learner.peer_url | string }}"]
            wait_timeout: "{{ __cleanjoin_now.attempt.step_timeout }}"
            _attempt: "{{ __cleanjoin_now.attempt }}"
          delegate_to: "{{ __cleanjoin_now.helper | string }}"
          register: __cleanjoin_add_learner

        - name: Start etcd, and let it catch up
          cleanjoin.k8s._host_step:
            step: start_etcd
          register: __cleanjoin_start_etcd

        - name: Promote the learner
          cleanjoin.k8s.learner_promote:
            id: "{{ __cleanjoin_add_learner.member.id | string }}"
            wait_timeout: "{{ __cleanjoin_now.attempt.step_timeout }}"
            _attempt: "{{ __cleanjoin_now.attempt }}"
          delegate_to: "{{ __cleanjoin_now.helper | string }}"

    - name: Start the API server, and register the Node
      cleanjoin.k8s._host_step:
        step: start_control_plane
      register: __cleanjoin_start_control_plane

    - name: Run the user's checks
      ansible.builtin.include_tasks: verify.yml
      when: __cleanjoin_now.verify_tasks != ''

    - name: Commit
      ansible.builtin.import_tasks: commit.yml

  rescue:
    - name: Roll back, or forward if it has committed after all
      ansible.builtin.import_role:
        name: cleanjoin.k8s.revert
        tasks_from: finish

    - name: Fail with the first error
      cleanjoin.k8s._fail_with_outcome:
