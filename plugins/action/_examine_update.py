"""See what `reconfigure` or `upgrade` would do on a host, or get its images and packages. A problem fails nothing."""

from __future__ import annotations

import hashlib
import json
from dataclasses import asdict, replace

import yaml

from ..module_utils._distributions.kubeadm.config import CLUSTER
from ..module_utils._errors import Failure
from ..module_utils._rules.update import Examined, Request
from ..module_utils._rules.wire import parse
from ..plugin_utils import _surveyed
from ..plugin_utils._changing import _configuration
from ..plugin_utils._changing._updates import Looked
from ..plugin_utils._input._reading import documents_of, settings_of
from ..plugin_utils._outcome import error_of
from ..plugin_utils._plain import plain
from ..plugin_utils._running import _withheld
from ..plugin_utils._running._action import Result, Variables
from ..plugin_utils._running._steps import ModuleAction


class ActionModule(ModuleAction):
    def perform(self, variables: Variables) -> Result:
        try:
            result = self._look(variables)
        except Failure as failure:
            result = {"changed": False, "looked": asdict(Looked(problem=str(failure)))}
        told: Result = plain(result)
        return told

    def _look(self, variables: Variables) -> Result:
        host, run = variables["inventory_hostname"], variables["__cleanjoin_run"]
        prepares = bool(self._task.args.get("prepare"))
        witnesses = [it for it in _surveyed.control_planes(variables, with_nodes=False) if "tags" in it.facts]
        if not witnesses or host not in (variables["__cleanjoin_plan"]["due"] if prepares else run["hosts"]):
            return {"changed": False, "skipped": True}
        facts, version = witnesses[0].facts, str(run["kubernetes_version"])
        settings = settings_of(variables, self._templar)
        components = _withheld.restored(facts["stored_components"])
        stored = {kind: yaml.safe_load(text) for kind, text in components.items()}
        stored[CLUSTER] = _withheld.restored(facts["cluster"]["configuration"])
        given = documents_of(settings, variables, self._loader, for_an_upgrade=bool(version))
        if version:
            wanted = _configuration.for_an_upgrade(given, stored, version)
        else:
            wanted = _configuration.for_a_reconfiguration(given, stored)
        request = Request(wanted, settings.tasks_timeout, version, bool(settings.install_tasks))
        request = replace(request, discards_edits=settings.discard_edits, has_proxy=bool(facts["proxy_tag"]))
        result = self.ask("prepare_update" if prepares else "examine_update", asdict(request), variables)
        if result.get("failed"):
            raise Failure(error_of(result))
        if prepares:
            return result
        looked = Looked(
            examined=parse(Examined, plain(result)),
            configuration=_withheld.put_aside(asdict(wanted)),
            digest=hashlib.sha256(json.dumps([wanted.cluster, wanted.kubelet], default=str).encode()).hexdigest()[:16],
            is_stored=_configuration.is_stored(wanted),
            etcd_tag=_configuration.etcd_tag(wanted.cluster),
            upgrades_etcd=wanted.upgrades_etcd,
            warnings=[*_configuration.left_out(given, stored, version)],
        )
        diffs = [
            {"before_header": path, "after_header": path, "before": before, "after": after}
            for path, (before, after) in looked.examined.differences.items()
        ]
        # Ansible shows a diff only of what has changed.
        return {"changed": bool(diffs and self._task.diff), "diff": diffs, "looked": asdict(looked)}
