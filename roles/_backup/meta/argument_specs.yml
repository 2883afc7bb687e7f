---
# Under the key `main`, Ansible would refuse a role parameter that is meant for your own tasks, and a survey's empty
# answer. The role checks its variables itself.
argument_specs:
  main.yml:
    short_description: Private. Save all that a rebuild of the control plane needs
    description: Used by this collection's playbooks, and free to change in any release.
    author: The cleanjoin.k8s maintainers
    options:
      cleanjoin_backup_dest:
        type: str
        description: For C(backup), a folder on the controller that gets an encrypted copy of the archive.
      cleanjoin_backup_passphrase:
        type: str
        description: >-
          For C(backup) and C(restore), the passphrase of the encrypted copy. Without it, the archive does not leave its
          host.
