---
# Under the key `main`, Ansible would refuse a role parameter that is meant for your own tasks, and a survey's empty
# answer. The role checks its variables itself.
argument_specs:
  main.yml:
    short_description: Private. Make one survivor's etcd a cluster of its own
    description: Used by this collection's playbooks, and free to change in any release.
    author: The cleanjoin.k8s maintainers
    options:
      cleanjoin_confirm_survivor:
        type: str
        description: For C(restore_quorum), the inventory name of the control plane whose etcd data is to survive.
