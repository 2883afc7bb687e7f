"""What the controller, which sees no host's files, needs to know of a distribution."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Traits:
    stores_configuration: bool  # in ConfigMaps, with the one endpoint that hosts join through
    runs_static_pods: bool
    brings_network_plugin: bool
    uses_bootstrap_tokens: bool  # and the Secret kubeadm-certs

    # In words
    if_not_asked_for: str  # with {asked}
    external_etcd_setting: str  # with {source}
    show_log: str  # with {component}
    reset_by_hand: str
    renew_certificates: str = ""  # if one command renews them all
    against_restoring_quorum: str = ""
    against_backups: str = ""
    against_maintenance: str = ""
    against_updates: str = ""
    against_teardown: str = ""

    taints_control_planes: bool = True
