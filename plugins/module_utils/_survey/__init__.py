"""The look at a host with which every playbook begins."""
