#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: etcd_member
short_description: Add an etcd learner, or remove a member, without costing quorum
version_added: 0.1.0
author: The cleanjoin.k8s maintainers
description:
  - Adds a member to an etcd cluster as a learner, which has no vote until M(cleanjoin.k8s.learner_promote) promotes it.
    It waits while another learner is in the way, or while etcd answers C(unhealthy cluster).
  - Removes a member, also one that never started and so has no name. Before it removes a voter, it probes the voters
    that would remain, and refuses if they would have no quorum or if there are none. A leader first hands over.
  - The result is taken from a member list that was read with quorum, never from a reply. So a lost reply makes no
    difference, and a cluster that cannot be read is a failure, never a sign that the member is absent.
extends_documentation_fragment:
  - cleanjoin.k8s._attributes
  - cleanjoin.k8s._etcd
  - cleanjoin.k8s._etcd.selector
attributes:
  check_mode:
    support: full
    details: It probes, waits and refuses as a real run does, but takes no turn.
  diff_mode:
    support: full
  idempotent:
    support: full
options:
  state:
    description: Whether the member should be in the cluster.
    type: str
    choices:
      present: >-
        Adds a learner at O(peer_urls), unless a learner or a voter is there already. O(name) goes into
        RV(initial_cluster). A member with another name at these URLs, or with this name at others, is refused.
        O(id) cannot be used.
      absent: Removes the member that O(id), O(peer_urls) or O(name) selects.
    default: present
notes:
  - Remove a voter while its etcd still runs. If one of two voters is down there is no quorum, and nothing can be
    removed until it is started again.
  - The data directory of a removed member cannot be used again. The module does not touch it.
seealso:
  - module: cleanjoin.k8s.learner_promote
  - module: cleanjoin.k8s.etcd_member_info
"""

EXAMPLES = r"""
- name: Add cp4 as a learner
  cleanjoin.k8s.etcd_member:
    name: cp4
    peer_urls: [https://192.0.2.4:2380]
  delegate_to: cp1
  register: learner  # Start its etcd with --initial-cluster={{ learner.initial_cluster }}

- name: Remove the unnamed learner that a failed join left behind
  cleanjoin.k8s.etcd_member:
    peer_urls: [https://192.0.2.4:2380]
    state: absent
  delegate_to: cp1

- name: Remove a member of an external cluster, from the controller
  cleanjoin.k8s.etcd_member:
    id: "8e9e05c52164694d"
    state: absent
    endpoints: [https://192.0.2.1:2379, https://192.0.2.2:2379]
    ca_cert: pki/ca.crt
    client_cert: pki/admin.crt
    client_key: pki/admin.key
  delegate_to: localhost
"""

RETURN = r"""
member:
  description: The member that is present, or the one that was removed. It is null if there was none to remove.
  returned: success
  type: dict
  contains:
    id:
      description: Its ID in hexadecimal. Empty for a member that check mode would add.
      type: str
      sample: 8e9e05c52164694d
    name:
      description: Its name. Empty until its etcd first starts.
      type: str
    peer_urls:
      description: Its peer URLs, normalised.
      type: list
      elements: str
    client_urls:
      description: The client URLs that it advertises. Empty until its etcd first starts.
      type: list
      elements: str
    is_learner:
      description: Whether it is a learner.
      type: bool
initial_cluster:
  description:
    - The value of C(--initial-cluster) for the member's etcd, which also needs C(--initial-cluster-state=existing).
    - A member with no name is listed under its ID. So give O(name), the same as its etcd's C(--name).
  returned: success and O(state=present)
  type: str
  sample: cp1=https://192.0.2.1:2380,cp4=https://192.0.2.4:2380
"""

from ..module_utils._attempt import permit
from ..module_utils._etcd.addition import Addition
from ..module_utils._etcd.module import CHANGE_OPTIONS, SELECTOR_OPTIONS, etcd_module, run_change
from ..module_utils._etcd.removal import Removal


def main() -> None:
    module = etcd_module(
        {**CHANGE_OPTIONS, "state": {"type": "str", "choices": ["present", "absent"], "default": "present"}},
        required_if=[("state", "present", ["peer_urls"]), ("state", "absent", list(SELECTOR_OPTIONS), True)],
    )
    if module.params["state"] == "present":
        run_change(module, Addition, permit.to_add, permit.unless_claimed, then=permit.note_member)
    else:
        run_change(module, Removal, permit.to_remove, permit.unless_claimed)


if __name__ == "__main__":
    main()
