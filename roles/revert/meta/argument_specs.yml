---
# Under the key `main`, Ansible would refuse a role parameter that is meant for your own tasks, and a survey's empty
# answer. The role checks its variables itself.
argument_specs:
  main.yml:
    short_description: Finish a host's unfinished attempt, by reverting it unless it has committed
    description: Use it with C(become), under the linear strategy and without C(any_errors_fatal).
    author: The cleanjoin.k8s maintainers
    options:
      cleanjoin_hosts:
        type: raw
        description: >-
          The hosts to act on, by default all. A list, or names and patterns split by commas, spaces or new lines.
          C(--limit) narrows it. C(cleanup), C(remove) and C(replace) require it.
      cleanjoin_in_use:
        type: str
        default: refuse
        description: >-
          What to do with a join or change that an earlier run has left unfinished, and that people have since put to
          use. C(refuse) leaves it as it is, C(commit) completes it, and C(revert) rolls it back.
      cleanjoin_kubeconfig_dest:
        type: str
        description: >-
          A path on the controller for an admin kubeconfig, written with mode 0600. While it is set, C(audit) and later runs
          write it anew too. C(preflight) and check mode never do.
      cleanjoin_report:
        type: str
        description: A path on the controller for the JSON report.
      cleanjoin_control_plane_group:
        type: str
        default: kube_control_plane
        description: The inventory group of the control planes.
      cleanjoin_worker_group:
        type: str
        default: kube_node
        description: The inventory group of the workers.
