---
# Tasks for cleanjoin_join_tasks. The first control plane has the cluster's configuration in /etc/kubeadm.yaml.
- name: Make a token
  ansible.builtin.command: kubeadm token create --ttl=15m --print-join-command
  delegate_to: "{{ groups.kube_control_plane[0] }}"
  changed_when: true
  no_log: true
  register: invitation

- name: Upload the certificates
  ansible.builtin.command: kubeadm init phase upload-certs --upload-certs --config=/etc/kubeadm.yaml
  delegate_to: "{{ groups.kube_control_plane[0] }}"
  when: "'kube_control_plane' in group_names"
  changed_when: true
  no_log: true
  register: upload

- name: Run kubeadm join
  ansible.builtin.command:
    cmd: sh
    stdin: >-
      {{ invitation.stdout }} {{ join_options | default('') }}
      {{ '' if upload is skipped else '--control-plane --certificate-key=' ~ upload.stdout_lines[-1] }}
  changed_when: true
