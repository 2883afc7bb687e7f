---
# The host is stopped and its Node deleted only once its etcd member is known to be gone.
- name: Take the host and its Node away
  ignore_errors: true  # noqa: ignore-errors (a failure goes into the outcome, and stops only what depends on it)
  block:
    - name: Stop the kubelet and the attempt's Pods
      cleanjoin.k8s._host_step:
        step: stop
      register: __cleanjoin_stop

    - name: Revoke the attempt's credentials
      cleanjoin.k8s._cluster_step:
        step: revoke
      delegate_to: "{{ __cleanjoin_now.helper | string }}"
      run_once: "{{ __cleanjoin_now.is_batch }}"
      register: __cleanjoin_revoke

    - name: Look for the attempt's Node
      cleanjoin.k8s._cluster_step:
        step: find_node
      delegate_to: "{{ __cleanjoin_now.helper | string }}"
      run_once: "{{ __cleanjoin_now.is_batch }}"
      register: __cleanjoin_find_node

    - name: Delete the Node and what it leaves behind
      cleanjoin.k8s.k8s_node_cleanup:
        name: "{{ __cleanjoin_now.delete_node.node_name | string }}"
        uid: "{{ __cleanjoin_now.delete_node.uid | string or omit }}"
        force: "{{ __cleanjoin_now.delete_node.uid != '' }}"  # Its Lease is still fresh.
        wait_timeout: "{{ __cleanjoin_now.undo_timeout }}"
        # Said, so that the play's K8S_AUTH_ variables cannot lead to another cluster.
        kubeconfig: null
        context: null
        host: null
        api_key: null
        ca_cert: null
        client_cert: null
        client_key: null
        validate_certs: null
      delegate_to: "{{ __cleanjoin_now.helper | string }}"
      when: __cleanjoin_now.delete_node != {}
      register: __cleanjoin_delete_node

    - name: Check that nothing is left in the cluster, and release the claim
      cleanjoin.k8s._cluster_step:
        step: release
      delegate_to: "{{ __cleanjoin_now.helper | string }}"
      run_once: "{{ __cleanjoin_now.is_batch }}"
      register: __cleanjoin_release

    - name: Move the data aside, restore files and services, and check them
      cleanjoin.k8s._host_step:
        step: restore
      register: __cleanjoin_restore
