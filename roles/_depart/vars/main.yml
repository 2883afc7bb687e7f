---
__cleanjoin_helper: "{{ __cleanjoin_probes | cleanjoin.k8s._helper }}"
