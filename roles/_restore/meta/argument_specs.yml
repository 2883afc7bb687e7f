---
# Under the key `main`, Ansible would refuse a role parameter that is meant for your own tasks, and a survey's empty
# answer. The role checks its variables itself.
argument_specs:
  main.yml:
    short_description: Private. Bring a cluster back from a backup
    description: Used by this collection's playbooks, and free to change in any release.
    author: The cleanjoin.k8s maintainers
    options:
      cleanjoin_backup:
        type: str
        description: >-
          For C(restore), an archive or a snapshot of etcd on the controller, or the name of an archive that a control
          plane has kept.
      cleanjoin_confirm_restore:
        type: str
        description: >-
          For C(restore), the backup's file name once more, to confirm that all later writes may be lost. Check mode
          needs no confirmation.
