---
# Under the key `main`, Ansible would refuse a role parameter that is meant for your own tasks, and a survey's empty
# answer. The role checks its variables itself.
argument_specs:
  main.yml:
    short_description: Private. Maintain, reconfigure or upgrade hosts that are in the cluster, or renew their certificates
    description: Used by this collection's playbooks, and free to change in any release.
    author: The cleanjoin.k8s maintainers
    options:
      cleanjoin_maintenance_tasks:
        type: str
        description: For C(maintain), your tasks file that runs on each drained host, in place of the reboot.
      cleanjoin_kubernetes_version:
        type: str
        description: For C(upgrade), the version to go to, with or without its C(v).
      cleanjoin_install_tasks:
        type: str
        description: >-
          For C(upgrade), your tasks file that puts the programs in C(cleanjoin_install_packages) on the host, at
          C(cleanjoin_install_version). By default apt or dnf does.
      cleanjoin_batch_size:
        type: int
        default: 1
        description: For C(maintain), C(renew_certificates), C(reconfigure) and C(upgrade), how many workers go at once.
      cleanjoin_discard_edits:
        type: bool
        description: >-
          For C(reconfigure) and C(upgrade), overwrite a manifest or a kubelet's configuration that someone has edited.
