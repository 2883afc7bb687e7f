"""The transport for a controller: the `kubernetes` library's configuration and connection pool."""

from __future__ import annotations

import os
import warnings
from typing import Any

from .._errors import Failure, Pending
from .transport import Connection, Rejection, timeout_for


class Library:
    def __init__(self, connection: Connection) -> None:
        # Imported here because it takes half a second, which a host that uses kubectl need not pay.
        try:
            from kubernetes.client.rest import RESTClientObject
        except ImportError as error:
            raise Failure(f"The Python library kubernetes cannot be imported on this host: {error}.") from error
        self._timeout = connection.timeout
        self._configuration = _configure(connection)
        # The generated API classes take another second to build, and their signatures vary between releases.
        self._pool = RESTClientObject(self._configuration).pool_manager

    def send(self, method: str, path: str, body: bytes | None) -> bytes:
        from urllib3 import Timeout, exceptions

        headers = {"Accept": "application/json, */*", "Content-Type": "application/json"}
        for auth in self._configuration.auth_settings().values():
            headers[auth["key"]] = auth["value"].strip()  # The library keeps the newline that ends a tokenFile.
        url = self._configuration.host.rstrip("/") + path
        timeout = Timeout(total=timeout_for(method, self._timeout))
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", exceptions.InsecureRequestWarning)
                response = self._pool.request(method, url, body=body, headers=headers, timeout=timeout, retries=False)
        except (exceptions.HTTPError, OSError) as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error) or "doesn't match" in str(error):
                raise Failure(f"The API server's certificate cannot be verified: {error}") from error
            raise Pending(f"The API server did not answer: {error}") from error
        if not 200 <= response.status < 300:
            raise Rejection.of(response.status, response.data)
        return bytes(response.data)


def _configure(connection: Connection) -> Any:
    from kubernetes import client, config

    configuration = client.Configuration()
    if connection.kubeconfigs:
        paths = os.pathsep.join(connection.kubeconfigs)
        try:
            config.load_kube_config(paths, connection.context, configuration, persist_config=False)
        except config.ConfigException as error:
            raise Failure(f"The library cannot use the kubeconfig {paths}: {error}") from None
        except Exception as error:
            # A YAML error quotes the line, which may hold a key.
            raise Failure(f"The library cannot use the kubeconfig {paths} ({type(error).__name__}).") from None
    if connection.host:
        configuration.host = connection.host
        configuration.tls_server_name = None
    if connection.has_credentials:
        token = f"Bearer {connection.api_key}"
        # The name of this entry differs between releases.
        configuration.api_key = {"BearerToken": token, "authorization": token} if connection.api_key else {}
        configuration.cert_file = connection.client_cert
        configuration.key_file = connection.client_key
    if connection.ca_cert:
        configuration.ssl_ca_cert = connection.ca_cert
        configuration.verify_ssl = True
    if connection.validate_certs is not None:
        configuration.verify_ssl = connection.validate_certs
    if not connection.use_proxy:
        configuration.proxy = None
    # The hook would put the kubeconfig's server and user back at the first request.
    configuration.refresh_api_key_hook = None
    return configuration
