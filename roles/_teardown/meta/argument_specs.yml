---
# Under the key `main`, Ansible would refuse a role parameter that is meant for your own tasks, and a survey's empty
# answer. The role checks its variables itself.
argument_specs:
  main.yml:
    short_description: Private. Take a whole cluster apart
    description: Used by this collection's playbooks, and free to change in any release.
    author: The cleanjoin.k8s maintainers
    options:
      cleanjoin_confirm_teardown:
        type: str
        description: >-
          For C(teardown), the cluster's endpoint as V(HOST:PORT), to confirm that this cluster may go. Check mode needs
          no confirmation, and shows the value.
      cleanjoin_wipe:
        type: bool
        description: >-
          For C(remove) and C(teardown), delete the keys and data that are otherwise moved aside. It may differ by host.
