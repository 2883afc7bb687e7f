---
requires_ansible: ">=2.19.0"

action_groups:
  etcd:
    - etcd_member
    - etcd_member_info
    - learner_promote
