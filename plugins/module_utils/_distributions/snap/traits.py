from ..._rules.distributions import SNAP
from ..traits import Traits

TRAITS = Traits(
    stores_configuration=False,
    runs_static_pods=False,
    brings_network_plugin=True,
    uses_bootstrap_tokens=False,
    taints_control_planes=False,
    if_not_asked_for=f"It has the k8s snap (Canonical Kubernetes). To use that, set cleanjoin_distribution to {SNAP}.",
    external_etcd_setting="datastore-type in cleanjoin_snap_config",
    show_log="snap logs k8s.{component}",
    reset_by_hand="remove the snap, and install it anew",
    renew_certificates="k8s refresh-certs --expires-in 1y",
    against_restoring_quorum=(
        "The snap keeps a quorum of its own beside etcd's. Follow its guide to recovering from a loss of quorum."
    ),
    against_maintenance=(
        "It has the k8s snap. Take it out of service with `k8s kubectl drain`, and back with `k8s kubectl uncordon`."
    ),
    against_updates="It has the k8s snap. Reconfigure it with `k8s set`, and upgrade it with `snap refresh k8s`.",
    against_teardown="It has the k8s snap, which takes itself apart. On each host, run: snap remove k8s --purge",
    against_backups=(
        "It has the k8s snap, which cannot be rebuilt from such an archive. The snap's own guide uses"
        " `velero backup create`. The module etcd_snapshot saves its etcd."
    ),
)
