from ..._attempt.journal import BY_HAND
from ..traits import Traits

TRAITS = Traits(
    stores_configuration=True,
    runs_static_pods=True,
    brings_network_plugin=False,
    uses_bootstrap_tokens=True,
    if_not_asked_for="cleanjoin_distribution is {asked}, but it lacks the snap k8s, or kubeadm has set it up.",
    external_etcd_setting="etcd.external in {source}",
    show_log="tail /var/log/pods/kube-system_{component}-*/*/*.log",
    reset_by_hand=BY_HAND,
)
