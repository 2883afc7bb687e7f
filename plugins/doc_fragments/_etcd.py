from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  endpoints:
    description:
      - Client URLs of one or more voters, such as V(https://192.0.2.1:2379). The port defaults to 2379.
      - The other members are reached at the client URLs that they advertise. A learner in this list is passed over,
        and endpoints of two different clusters are refused.
      - By default this is the etcd of the host that the module runs on, as described by kubeadm's
        C(/etc/kubernetes/manifests/etcd.yaml), the k8s snap's C(/var/snap/k8s/common/args/etcd) or kubespray's
        C(/etc/etcd.env). If that etcd is down or a learner, the hosts in its C(--initial-cluster) are tried on the
        same client port. On a control plane with no etcd, it is the one that its API server uses.
    type: list
    elements: str
  ca_cert:
    description:
      - Path of the CA certificate that etcd's certificates are verified with. No other CA is trusted.
      - If this is left out, all three certificate options are those of the host's own etcd; see O(endpoints).
        An C(http://) endpoint needs none of them.
    type: path
  client_cert:
    description: Path of the client certificate. Needs O(client_key) and O(ca_cert).
    type: path
  client_key:
    description: Path of the client certificate's private key, which must not be encrypted.
    type: path
  transport:
    description: How to talk to etcd.
    type: str
    choices:
      auto: The gateway, or etcd3 for an endpoint where a read-only probe finds no usable gateway. A snapshot
        comes over plain gRPC where it can.
      gateway: The JSON gateway on etcd's client port. It needs nothing installed, and kubeadm's etcd has it.
      etcd3: gRPC, for clusters whose gateway is off, is on another port, or refuses the client certificate.
    default: auto
  wait_timeout:
    description:
      - Seconds to wait for a state that may pass, such as an election or a member that does not answer.
      - With V(0) there is one try. A try that has begun is finished, so the module can take some seconds longer.
    type: int
    default: 120
requirements:
  - etcd 3.4 or later
  - The Python library etcd3, for O(transport=etcd3) only
notes:
  - Each member's advertised client URL must be reachable. A voter that is silent for 3 s counts as down.
  - A certificate that is refused, out of date or for another name, and a wrong scheme, are not waited for. They are
    named at once, unless another endpoint may yet answer.
  - Proxy and CA bundle environment variables are ignored.
  - Logging in to etcd with a password is not supported. With etcd's authentication on, use a client certificate whose
    common name has the root role. The gateway refuses such a certificate, so this needs etcd3.
"""

    SELECTOR = r"""
options:
  _attempt:
    description: Private. Through it, this collection's roles stop a change whose attempt has lost its claim.
    type: dict
  id:
    description:
      - The member's ID in hexadecimal, as C(etcdctl member list) prints it, in either case.
      - Quote it, since YAML reads some IDs as numbers.
    type: str
  peer_urls:
    description:
      - The member's peer URLs, such as V(https://192.0.2.4:2380). The port defaults to 2380.
      - Case, a trailing slash and the spelling of an IPv6 address make no difference. Host names are not resolved,
        so a name and its address are different URLs.
    type: list
    elements: str
  name:
    description: The member's name. A member has none until its etcd first starts.
    type: str
notes:
  - If several of O(id), O(peer_urls) and O(name) are given, they must agree on one member, or nothing is changed.
    A member that has no name yet agrees with any O(name).
  - Changes take turns, with each other and with this collection's roles. Each holds the etcd key C(/cleanjoin/turn)
    for its last checks and its request, and not while it waits. The turn of a task that was killed, or whose request
    went unanswered, runs out after 15 s. kubeadm and etcdctl take no turns.
  - The module also waits while a control plane's attempt holds the claim on the membership and its lease is alive.
    The lease of a cancelled or kept attempt has to run out first. It does not wait for the attempt whose ID is in the
    environment variable C(CLEANJOIN_WITHIN_ATTEMPT), which the roles set for your join tasks and verify tasks.
  - Under the alarm NOSPACE no turn can be taken. The change is made without one, with a warning.
  - A failure with C(changed=true) means that a request was sent and its result could not be confirmed.
    It is safe to run the task again.
"""
