---
# Under the key `main`, Ansible would refuse a role parameter that is meant for your own tasks, and a survey's empty
# answer. The role checks its variables itself.
argument_specs:
  main.yml:
    short_description: Private. Take hosts or members out of the cluster
    description: Used by this collection's playbooks, and free to change in any release.
    author: The cleanjoin.k8s maintainers
    options:
      cleanjoin_old_name:
        type: str
        description: >-
          For C(cleanup), C(remove) and C(replace), the host's earlier Node name, if it has neither that name nor that
          address any more.
      cleanjoin_management_kubeconfig:
        type: str
        description: For C(reconcile), the kubeconfig of a Cluster API management cluster, on the controller.
      cleanjoin_management_cluster:
        type: str
        description: >-
          For C(reconcile), the Cluster API Cluster whose Machines count, as V(NAMESPACE/NAME). By default all Machines
          count. With no kubeconfig, the controller's E(K8S_AUTH_HOST) and related variables are used.
      cleanjoin_wipe:
        type: bool
        description: >-
          For C(remove) and C(teardown), delete the keys and data that are otherwise moved aside. It may differ by host.
