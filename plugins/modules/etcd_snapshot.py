#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: etcd_snapshot
short_description: Save a checked snapshot of an etcd cluster
version_added: 1.0.0
author: The cleanjoin.k8s maintainers
description:
  - Streams a snapshot from a voter that is part of a quorum, checks its hash, and only then gives the file its name.
  - The file is what C(etcdctl snapshot save) writes, and C(etcdutl snapshot restore) takes it.
extends_documentation_fragment:
  - cleanjoin.k8s._attributes
  - cleanjoin.k8s._etcd
attributes:
  check_mode:
    support: partial
    details: It takes no snapshot, and so compares only the revisions. Leases and users change without one.
  diff_mode:
    support: full
  idempotent:
    support: full
    details: A snapshot with the same content is left as it is. A Kubernetes cluster writes all the time.
options:
  dest:
    description:
      - The file to write, on the host that the module runs on. Its folder must exist. Only its owner can read it.
      - An earlier snapshot there is replaced once the new one is whole. Any other file is refused.
    type: path
    required: true
notes:
  - A snapshot holds every Secret, and none of the keys that a Kubernetes cluster needs beside it. The playbook
    C(backup) saves both.
  - A stream that breaks off, or is silent for 15 s, is begun anew. If the module itself is killed, it leaves the hidden
    file C(.NAME.draft), which the next snapshot to that O(dest) takes over.
seealso:
  - module: cleanjoin.k8s.etcd_member_info
"""

EXAMPLES = r"""
- name: Save a snapshot of the etcd of this control plane
  cleanjoin.k8s.etcd_snapshot:
    dest: /var/backups/etcd.db

- name: Save one of an external etcd on the controller
  cleanjoin.k8s.etcd_snapshot:
    dest: etcd.db
    endpoints: [https://192.0.2.1:2379]
    ca_cert: pki/ca.crt
    client_cert: pki/admin.crt
    client_key: pki/admin.key
  delegate_to: localhost
"""

RETURN = r"""
revision:
  description: The revision that the snapshot is of.
  returned: success
  type: int
size:
  description: The file's size in bytes.
  returned: success, unless check mode would write the file
  type: int
checksum:
  description: The file's SHA-256, as C(sha256sum) prints it.
  returned: success, unless check mode would write the file
  type: str
"""

from ..module_utils._errors import Failure
from ..module_utils._etcd.module import cluster_of, deadline_of, etcd_module
from ..module_utils._etcd.saving import save


def main() -> None:
    module = etcd_module({"dest": {"type": "path", "required": True}})
    try:
        result = save(cluster_of(module), module.params["dest"], deadline_of(module), module.check_mode)
    except Failure as failure:
        module.fail_json(msg=str(failure))
    if not module._diff:
        del result["diff"]
    module.exit_json(**result)


if __name__ == "__main__":
    main()
