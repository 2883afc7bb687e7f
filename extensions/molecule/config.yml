---
# tests/scenarios/test_molecule.py boots the hosts, and runs each scenario on the lab's network.
prerun: false
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=${LAB_PROJECT}/hosts.ini
        - --extra-vars=cleanjoin_kubeadm_config=${LAB_PROJECT}/kubeadm.yaml
scenario:
  test_sequence: [converge, idempotence, verify]
