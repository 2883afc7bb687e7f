---
- name: Judge the cluster with kubectl and etcdctl
  hosts: kube_control_plane[0]
  become: true
  gather_facts: false
  environment:
    KUBECONFIG: /etc/kubernetes/admin.conf
    ETCDCTL_CACERT: /etc/kubernetes/pki/etcd/ca.crt
    ETCDCTL_CERT: /etc/kubernetes/pki/etcd/healthcheck-client.crt
    ETCDCTL_KEY: /etc/kubernetes/pki/etcd/healthcheck-client.key
  tasks:
    - name: List the Nodes and Secrets
      ansible.builtin.command: kubectl get nodes,secrets --all-namespaces --output=json
      changed_when: false
      no_log: true
      register: kubectl

    - name: List the etcd members
      ansible.builtin.command: etcdctl member list --write-out=json
      changed_when: false
      register: etcdctl

    - name: Compare them with what is expected
      vars:
        objects: "{{ (kubectl.stdout | from_json)['items'] }}"
        members: "{{ (etcdctl.stdout | from_json).members }}"
      ansible.builtin.assert:
        that:
          - objects | selectattr('kind', 'eq', 'Node') | map(attribute='metadata.name') | sort == expected_nodes
          - objects | selectattr('kind', 'eq', 'Secret') | length == expected_secrets
          - members | map(attribute='name') | sort == expected_members
          - members | selectattr('isLearner', 'defined') == []
