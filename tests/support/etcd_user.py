"""The collection's side of an etcd test: its modules and its library, pointed at a test cluster."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd.cluster import Cluster
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd.connection import connect
from ansible_collections.cleanjoin.k8s.plugins.module_utils._etcd.tls import Certificates

from tests.support.etcd import Etcd
from tests.support.modules import run_module
from tests.support.programs import oldest_python


@dataclass
class User:
    """Unless told otherwise, it knows the first server's address alone."""

    etcd: Etcd
    transport: str

    def run(
        self, module: str, *, check: bool = False, env: Mapping[str, str] | None = None, **options: Any
    ) -> dict[str, Any]:
        pki = self.etcd.pki
        args = {
            "endpoints": [self.etcd.servers[0].advertised_url],
            "ca_cert": pki.ca_cert,
            "client_cert": pki.client_cert,
            "client_key": pki.client_key,
            "transport": self.transport,
            "wait_timeout": 60,
            **options,
        }
        # The gateway must work on a stock host.
        python = oldest_python() if self.transport == "gateway" else None
        given = {name: value for name, value in args.items() if value is not None}
        return run_module(module, given, check=check, diff=True, python=python, env=env)

    def succeeds(self, module: str, **options: Any) -> dict[str, Any]:
        result = self.run(module, **options)
        assert not result["failed"], result["msg"]
        return result

    def changes(self, module: str, **options: Any) -> dict[str, Any]:
        result = self.succeeds(module, **options)
        assert result["changed"]
        return result

    def keeps(self, module: str, **options: Any) -> dict[str, Any]:
        result = self.succeeds(module, **options)
        assert not result["changed"]
        return result

    def fails(self, module: str, **options: Any) -> str:
        """The message of a failure that changed nothing."""
        result = self.run(module, **options)
        assert result["failed"], result
        assert not result["changed"], result["msg"]
        return str(result["msg"])

    def cluster(self) -> Cluster:
        pki = self.etcd.pki
        certificates = Certificates(str(pki.ca_cert), str(pki.client_cert), str(pki.client_key))
        return connect([self.etcd.servers[0].advertised_url], certificates, self.transport)
