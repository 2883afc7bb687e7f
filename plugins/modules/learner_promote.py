#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: learner_promote
short_description: Promote an etcd learner once it runs and has caught up
version_added: 0.1.0
author: The cleanjoin.k8s maintainers
description:
  - Waits until the learner itself answers, proves to be that member of this cluster, and applies a raft entry that was
    made just now. Then promotes it through the leader. etcd alone would also promote a learner that has died, which
    can cost quorum.
  - Just before that it probes the voters, and waits while so many are unwell that quorum would depend on the new one,
    as with one of three.
  - A member that is a voter already is success, so a lost reply makes no difference.
  - O(wait_timeout) counts from the last visible progress, which is the learner starting, receiving its first copy of
    the database, first answering, or applying more entries until it has caught up. The whole wait is at most ten
    times O(wait_timeout).
  - A learner that is not promoted is left as it is. Remove it with M(cleanjoin.k8s.etcd_member).
extends_documentation_fragment:
  - cleanjoin.k8s._attributes
  - cleanjoin.k8s._etcd
  - cleanjoin.k8s._etcd.selector
attributes:
  check_mode:
    support: full
    details: It waits for the learner as a real run does, so the learner must exist.
  diff_mode:
    support: full
  idempotent:
    support: full
notes:
  - The client URLs of the learner and of the leader must be reachable from where the module runs.
  - A learner does not answer while it receives its first copy of the database. That progress is read from C(/metrics)
    and C(/debug/vars) on the client URL of the leader, over HTTP with either transport. Where those are not served, as
    with C(--listen-client-http-urls), O(wait_timeout) must cover the whole copy.
  - A learner shows no progress while it loads the copy that it has received, or for 15 s after a failed snapshot.
    O(wait_timeout) must cover that.
seealso:
  - module: cleanjoin.k8s.etcd_member
  - module: cleanjoin.k8s.etcd_member_info
"""

EXAMPLES = r"""
- name: Promote cp4, or take it out again
  delegate_to: cp1
  block:
    - name: Promote the learner once it has caught up
      cleanjoin.k8s.learner_promote:
        peer_urls: [https://192.0.2.4:2380]
  rescue:
    - name: Remove it, so that it does not block the next join
      cleanjoin.k8s.etcd_member:
        peer_urls: [https://192.0.2.4:2380]
        state: absent

- name: Promote a learner that has a large database to receive
  cleanjoin.k8s.learner_promote:
    name: cp4
    wait_timeout: 600
"""

RETURN = r"""
member:
  description: The member, which is now a voter.
  returned: success
  type: dict
  contains:
    id:
      description: Its ID in hexadecimal.
      type: str
      sample: 8e9e05c52164694d
    name:
      description: Its name.
      type: str
    peer_urls:
      description: Its peer URLs, normalised.
      type: list
      elements: str
    client_urls:
      description: The client URLs that it advertises.
      type: list
      elements: str
    is_learner:
      description: Always false.
      type: bool
"""

from ..module_utils._attempt import permit
from ..module_utils._etcd.module import CHANGE_OPTIONS, SELECTOR_OPTIONS, etcd_module, run_change
from ..module_utils._etcd.promotion import Promotion


def main() -> None:
    module = etcd_module(CHANGE_OPTIONS, required_one_of=[list(SELECTOR_OPTIONS)])
    run_change(module, Promotion, permit.to_promote, permit.unless_claimed, then=permit.note_promotion)


if __name__ == "__main__":
    main()
