---
# Under the key `main`, Ansible would refuse a role parameter that is meant for your own tasks, and a survey's empty
# answer. The role checks its variables itself.
argument_specs:
  main.yml:
    short_description: Found a cluster, or leave the host as it was
    description: Use it with C(become), under the linear strategy and without C(any_errors_fatal).
    author: The cleanjoin.k8s maintainers
    options:
      cleanjoin_hosts:
        type: raw
        description: >-
          The hosts to act on, by default all. A list, or names and patterns split by commas, spaces or new lines.
          C(--limit) narrows it. C(cleanup), C(remove) and C(replace) require it.
      cleanjoin_kubeadm_config:
        type: raw
        description: Your kubeadm documents, as the path of a YAML file on the controller, as its text, or as a list.
      cleanjoin_distribution:
        type: str
        default: kubeadm
        description: How Kubernetes is installed on the hosts, which is V(kubeadm) or V(k8s-snap).
      cleanjoin_snap_config:
        type: dict
        description: >-
          For the k8s snap, the settings that C(k8s --file) takes, under the keys V(bootstrap), V(control_plane) and
          V(worker).
      cleanjoin_verify_tasks:
        type: str
        description: >-
          Your own tasks file that checks a host as the last step of its join or change. If it fails, the host is rolled
          back.
      cleanjoin_on_failure:
        type: str
        default: revert
        description: >-
          V(revert) rolls a failure back. V(keep) leaves it in place for debugging, until C(recover) or the next job
          rolls it back. No other control plane can join while one is kept.
      cleanjoin_step_timeout:
        type: int
        default: 120
        description: >-
          Seconds that a step may go without progress. A step that keeps making progress may take ten times as long.
          kubeadm is silent while it pulls images, so raise this on a slow link. It also sets how long C(recover) waits
          for a cancelled job.
      cleanjoin_tasks_timeout:
        type: int
        default: 600
        description: >-
          Seconds that each of your tasks files may take, and a reboot in C(maintain). When workers join as a batch, it
          limits each task.
      cleanjoin_node_name:
        type: str
        description: The name of the host's Node and etcd member. By default its lower-cased hostname.
      cleanjoin_address:
        type: str
        description: >-
          The host's address, for its API server, etcd and kubelet. A joining control plane's default is the address
          from which it reaches the etcd members, and must be set if there are several such addresses. For the first
          control plane and for workers, kubeadm and the kubelet choose.
      cleanjoin_node_labels:
        type: raw
        description: >-
          The labels of the host's Node, as a mapping or a list of C(key=value). A label that you drop from it is
          removed from the Node, and other people's labels stay. If it is unset, no label is touched.
      cleanjoin_node_taints:
        type: raw
        description: >-
          The taints of the host's Node, as a list of C(key=value:Effect) or of kubeadm's mappings. They replace kubeadm's
          default, so an empty list makes a control plane schedulable. If it is unset, no taint is touched.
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
