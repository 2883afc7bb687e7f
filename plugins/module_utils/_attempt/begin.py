"""The first step on a host: the last checks, the snapshot, the journal and kubeadm's input."""

from __future__ import annotations

import time

from .._errors import Refusal
from .._etcd.urls import url_for
from .._host import disk, kubelet, listener, network, programs, runtime
from .._host.snapshot import Snapshot
from .._kubeadm import config, endpoint, layout
from .._kubeadm.config import Documents, Registration
from .._kubeadm.phases import Phases
from . import journal as journals
from .journal import Journal, Places
from .model import BOOTSTRAP, CONTROL_PLANE, TAINT, WORKER, Attempt, Result, Secrets, Target


def begin(attempt: Attempt, secrets: Secrets, address: str, target: Target | None) -> Result:
    documents = Documents(secrets.documents)
    kind = config.INIT if attempt.kind == BOOTSTRAP else config.JOIN
    cluster = target.configuration if target else documents.get(config.CLUSTER)
    folders = documents.layout(kind, cluster, control_plane=attempt.kind != WORKER)

    journals.require_none_unfinished()
    if folders.traces():
        raise Refusal(f"The host is not blank: it has {', '.join(folders.traces())}.")
    listener.end_all()  # Another run's preflight must not hold our ports.
    host = _registration(attempt, address, target)
    peer_url = url_for(host.advertise_address, layout.PEER_PORT) if attempt.kind == CONTROL_PLANE else ""

    places = Places(attempt.id)
    for folder in (journals.STORE, places.folder, places.logs, places.volatile):
        folder.mkdir(mode=0o700, exist_ok=True)
    socket_path = runtime.find_socket(documents.runtime_socket(kind))
    snapshot = Snapshot.take(folders.folders(), folders.kubelet_root, socket_path, places.copies)
    # The journal must not survive a power cut without the copies that it speaks of.
    disk.flush_folders(places.folder)
    now = time.time()
    Journal(attempt, peer_url, folders, snapshot, began=now, live_until=now + attempt.lease).save()

    kubelet.set_guard(marker=places.volatile)
    if not snapshot.kubelet_service.enabled:
        kubelet.systemctl("enable")  # or the committed host would not survive a reboot

    phases = Phases(places.volatile, programs.run)
    if target:
        certificate_key = secrets.certificate_key if attempt.kind == CONTROL_PLANE else ""
        join = documents.for_join(host, str(phases.discovery_path), certificate_key)
        server = endpoint.to_join_through(target.server, target.own_server, control_plane=attempt.kind != WORKER)
        phases.prepare_join(join, config.discovery(server, target.authority_data, secrets.token), cluster)
    else:
        phases.prepare_init(documents.for_init(host, secrets.token, attempt.token_description))
    return {"changed": True, "peer_url": peer_url}


def _registration(attempt: Attempt, address: str, target: Target | None) -> Registration:
    node_ip = address
    if target and not address and attempt.kind == CONTROL_PLANE:
        address = network.address_towards(target.member_addresses)
        node_ip = "" if network.is_default(address) else address
    return Registration(attempt.node_name, address, node_ip, attempt.label, TAINT)
