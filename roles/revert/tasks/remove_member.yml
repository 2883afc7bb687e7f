---
- name: Take the control plane out of etcd, while its member still runs
  ignore_errors: true  # noqa: ignore-errors (a failure goes into the outcome, and stops only what depends on it)
  block:
    - name: Take the host's API server out
      cleanjoin.k8s._host_step:
        step: stop_api_server
      register: __cleanjoin_stop_api_server

    - name: Remove the etcd member
      cleanjoin.k8s.etcd_member:
        state: absent
        id: "{{ __cleanjoin_now.remove_member.id | string or omit }}"
        peer_urls: ["{{ __cleanjoin_now.remove_member.peer_url | string }}"]
        wait_timeout: "{{ __cleanjoin_now.undo_timeout }}"
        _attempt: "{{ __cleanjoin_now.attempt }}"
      delegate_to: "{{ __cleanjoin_now.helper | string }}"
      when: __cleanjoin_now.remove_member != {}
      register: __cleanjoin_remove_member
