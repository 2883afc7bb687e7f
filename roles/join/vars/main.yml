---
__cleanjoin_helper: "{{ __cleanjoin_probes | cleanjoin.k8s._helper }}"
__cleanjoin_may_go: >-
  {{ __cleanjoin_turn == inventory_hostname
     and (__cleanjoin_task.after is undefined or hostvars[__cleanjoin_task.after].__cleanjoin_outcome.outcome == 'committed') }}
