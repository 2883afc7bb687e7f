---
# A step that does not concern the host is skipped. Taking a reconfigured host back is such an update too.
- name: Have a host run the new thing, or the old thing as before
  any_errors_fatal: false
  block:
    - name: Back up, before a point of no return
      cleanjoin.k8s._host_step:
        step: back_up_first
      register: __cleanjoin_back_up_first

    - name: Take the claim
      ansible.builtin.import_tasks: claim.yml

    - name: Cordon and drain the Node
      cleanjoin.k8s._cluster_step:
        step: drain_host
      delegate_to: "{{ __cleanjoin_now.helper | string }}"
      register: __cleanjoin_drain_host

    - name: Install kubeadm
      cleanjoin.k8s._host_step:
        step: install_kubeadm
      register: __cleanjoin_install_kubeadm

    - name: Have the user's tasks install kubeadm
      ansible.builtin.include_tasks: install.yml
      loop: "{{ __cleanjoin_now.installs.install_kubeadm }}"
      loop_control:
        loop_var: __cleanjoin_install

    - name: Make sure that etcd can spare the member, and move its leadership
      cleanjoin.k8s._cluster_step:
        step: step_down
      delegate_to: "{{ __cleanjoin_now.helper | string }}"
      register: __cleanjoin_step_down

    - name: Write the certificates and the manifests, and wait for each new Pod
      cleanjoin.k8s._host_step:
        step: update_control_plane
      register: __cleanjoin_update_control_plane

    - name: Make sure that etcd can spare the member, which the installation may restart
      cleanjoin.k8s._cluster_step:
        step: step_down_for_install
      delegate_to: "{{ __cleanjoin_now.helper | string }}"
      register: __cleanjoin_step_down_for_install

    - name: Install the kubelet and kubectl
      cleanjoin.k8s._host_step:
        step: install_kubelet
      register: __cleanjoin_install_kubelet

    - name: Have the user's tasks install the kubelet and kubectl
      ansible.builtin.include_tasks: install.yml
      loop: "{{ __cleanjoin_now.installs.install_kubelet }}"
      loop_control:
        loop_var: __cleanjoin_install

    - name: Make sure that etcd can spare the member, which the new kubelet may restart
      cleanjoin.k8s._cluster_step:
        step: step_down_for_kubelet
      delegate_to: "{{ __cleanjoin_now.helper | string }}"
      register: __cleanjoin_step_down_for_kubelet

    - name: Write the kubelet's configuration, and restart it
      cleanjoin.k8s._host_step:
        step: update_kubelet
      register: __cleanjoin_update_kubelet

    - name: Wait until it serves again
      ansible.builtin.import_tasks: await.yml

    - name: Run the user's checks
      ansible.builtin.include_tasks: verify.yml
      when: __cleanjoin_now.verify_tasks != ''

    - name: Commit
      cleanjoin.k8s._host_step:
        step: commit_update
      register: __cleanjoin_commit_update

    - name: Close the record
      ansible.builtin.import_tasks: close.yml

    - name: Note the commit
      cleanjoin.k8s._note_outcome:
      register: __cleanjoin_noted

  rescue:
    - name: Roll back, or forward if it has committed after all
      ansible.builtin.import_role:
        name: cleanjoin.k8s.revert
        tasks_from: finish
