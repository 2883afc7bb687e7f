---
- name: Verify and seal the host, unless the last step has sealed it
  ansible.builtin.include_tasks: seal.yml
  when: __cleanjoin_task.is_handed_over or __cleanjoin_on_host.reached != 'seal'

- name: Commit, and revoke the credentials
  cleanjoin.k8s._cluster_step:
    step: commit
    shared_after: seal
    given:
      taints: "{{ __cleanjoin_on_host.taints }}"
  delegate_to: "{{ __cleanjoin_helper.name | string }}"

- name: Close the host's journal
  cleanjoin.k8s._host_step:
    step: close
  register: __cleanjoin_on_host

- name: Close the cluster's record
  cleanjoin.k8s._cluster_step:
    step: close_record
    shared_after: close
    given:
      has_joined: "{{ __cleanjoin_on_host.has_joined }}"
  delegate_to: "{{ __cleanjoin_helper.name | string }}"
  register: __cleanjoin_closed

- name: Note the commit
  ansible.builtin.set_fact:
    __cleanjoin_outcome: "{{ __cleanjoin_task.committed | cleanjoin.k8s._observed(__cleanjoin_on_host.lacks + __cleanjoin_closed.lacks) }}"
