---
# Under the key `main`, Ansible would refuse a role parameter that is meant for your own tasks, and a survey's empty
# answer. The role checks its variables itself.
argument_specs:
  main.yml:
    short_description: Join hosts to a cluster, or leave the cluster and the host as they were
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
        description: Or V(k8s-snap).
      cleanjoin_snap_config:
        type: dict
        description: What the snap's C(--file) takes, under the keys V(bootstrap), V(control_plane) and V(worker).
      cleanjoin_join_tasks:
        type: str
        description: Your tasks file that makes the join in place of our steps.
      cleanjoin_verify_tasks:
        type: str
        description: >-
          Your tasks file, run for the host as the last step before the commit. If it fails, the host is reverted.
      cleanjoin_on_failure:
        type: str
        default: revert
        description: >-
          V(keep) leaves a failed attempt in place, for debugging. Until C(recover) or the next job ends it, a kept
          control plane keeps other control planes out.
      cleanjoin_step_timeout:
        type: int
        default: 120
        description: >-
          Seconds that a step may go without progress. One that advances may take ten times as long. kubeadm is silent
          while it pulls images, so raise this on a slow link. It also sets how long a run may be silent.
      cleanjoin_tasks_timeout:
        type: int
        default: 600
        description: >-
          Seconds that the join tasks may take, and the verify tasks too. On workers, which wait for each other, it
          limits each task.
      cleanjoin_node_name:
        type: str
        description: The name of the host's Node and etcd member. By default its lower-cased hostname.
      cleanjoin_address:
        type: str
        description: >-
          The host's address, for its API server, etcd and kubelet. A joining control plane's default is the one from
          which it reaches the etcd members, and several are refused. A founder's and a worker's is left to kubeadm and
          the kubelet.
      cleanjoin_node_labels:
        type: raw
        description: >-
          The labels of the host's Node, as a mapping or a list of C(key=value). One that you drop is removed, and other
          people's stay. If it is unset, no label is touched.
      cleanjoin_node_taints:
        type: raw
        description: >-
          The taints of the host's Node, as a list of C(key=value:Effect) or of kubeadm's mappings. They replace kubeadm's
          default, so an empty list makes a control plane schedulable. If it is unset, no taint is touched.
      cleanjoin_in_use:
        type: str
        default: refuse
        description: >-
          What becomes of an earlier run's unfinished attempt that has been put to use. With C(refuse) it is left as it is,
          C(commit) completes it, and C(revert) undoes it.
      cleanjoin_kubeconfig_dest:
        type: str
        description: A path on the controller for an admin kubeconfig, written with mode 0600.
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
