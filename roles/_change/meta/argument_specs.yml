---
# Under the key `main`, Ansible would refuse a role parameter that is meant for your own tasks, and a survey's empty
# answer. The role checks its variables itself.
argument_specs:
  main.yml:
    short_description: Private. Maintain hosts that are in the cluster, or renew their certificates
    description: Used by this collection's playbooks, and free to change in any release.
    author: The cleanjoin.k8s maintainers
    options:
      cleanjoin_maintenance_tasks:
        type: str
        description: For C(maintain), your tasks file that runs on each drained host, in place of the reboot.
