---
DOCUMENTATION:
  name: _ssh
  short_description: Private. Ansible's ssh, except that losing the host is a failure that rescue sees
  description: It has the options of P(ansible.builtin.ssh#connection), and is free to change in any release.
  author: The cleanjoin.k8s maintainers
