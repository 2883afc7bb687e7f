---
- name: Bring the cluster to what its kubeadm configuration says
  hosts: "{{ 'all' if ansible_limit is defined else cleanjoin_hosts | default(none) | cleanjoin.k8s._play_hosts(groups) | string }}"
  become: true
  gather_facts: false
  any_errors_fatal: false
  strategy: ansible.builtin.linear
  roles:
    - role: cleanjoin.k8s._change
      __cleanjoin_called_as: reconfigure
