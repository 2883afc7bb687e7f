#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: etcd_member_info
short_description: Report the members, health, leader and alarms of an etcd cluster
version_added: 0.1.0
author: The cleanjoin.k8s maintainers
description:
  - Lists the members of an etcd cluster and asks each one, in parallel, how it is.
  - Members that are down and a loss of quorum are reported, and are not failures. The module waits, and then fails,
    only if no voter answers at all.
extends_documentation_fragment:
  - cleanjoin.k8s._attributes
  - cleanjoin.k8s._etcd
attributes:
  check_mode:
    support: full
    details: It never changes anything.
  diff_mode:
    support: N/A
    details: It never changes anything.
  idempotent:
    support: full
    details: It never changes anything.
seealso:
  - module: cleanjoin.k8s.etcd_member
  - module: cleanjoin.k8s.learner_promote
"""

EXAMPLES = r"""
- name: Look at the etcd of this control plane
  cleanjoin.k8s.etcd_member_info:
  register: etcd

- name: Go on only if all is well
  ansible.builtin.assert:
    that:
      - etcd.members | rejectattr('healthy') | length == 0
      - etcd.alarms | length == 0

- name: Look at a cluster without TLS, and do not wait for it
  cleanjoin.k8s.etcd_member_info:
    endpoints: [http://127.0.0.1:2379]
    wait_timeout: 0
"""

RETURN = r"""
cluster_id:
  description: The cluster's ID in hexadecimal.
  returned: success
  type: str
  sample: cdf818194e3a8c32
has_quorum:
  description: Whether some voter served a linearizable read. If not, RV(members) is what one voter last knew.
  returned: success
  type: bool
leader:
  description: The leader's ID, or null without quorum.
  returned: success
  type: str
  sample: 8e9e05c52164694d
alarms:
  description: The active alarms.
  returned: success
  type: list
  elements: dict
  contains:
    member_id:
      description: The member that raised it, which may since have been removed.
      type: str
    type:
      description: V(NOSPACE) or V(CORRUPT).
      type: str
members:
  description: The members, in order of name.
  returned: success
  type: list
  elements: dict
  contains:
    id:
      description: Its ID in hexadecimal.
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
    is_leader:
      description: Whether it is the leader.
      type: bool
    reachable:
      description: Whether it answered, as this member of this cluster, within three seconds.
      type: bool
    healthy:
      description:
        - For a voter, whether it served a linearizable read. For a learner, whether it answered and knows of a leader.
        - Without quorum no member is healthy. An alarm makes no difference.
      type: bool
    problem:
      description: Why it is not healthy, or null.
      type: str
      sample: "https://192.0.2.3:2379: Connection refused"
    version:
      description: Its version of etcd, or null if it is not reachable.
      type: str
      sample: 3.5.16
"""

from ..module_utils._errors import Failure
from ..module_utils._etcd.module import cluster_of, deadline_of, etcd_module
from ..module_utils._etcd.overview import overview


def main() -> None:
    module = etcd_module({})
    try:
        result = overview(cluster_of(module), deadline_of(module))
    except Failure as failure:
        module.fail_json(msg=str(failure))
    module.exit_json(changed=False, **result)


if __name__ == "__main__":
    main()
