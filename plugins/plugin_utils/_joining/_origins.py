"""Where a host's name and address come from, so that advice names the setting to change. No I/O."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Callable

from ...module_utils._distributions.kubeadm import config
from ...module_utils._distributions.kubeadm.config import Documents
from ...module_utils._errors import Refusal
from ...module_utils._redaction import shown
from ...module_utils._rules.attempt import KUBEADM_CONFIG
from .._input import _documents, _settings
from .._input._settings import Settings
from .._surveyed import Host

# As `kubeadm config print` has them.
_EXAMPLE_NAME, _EXAMPLE_ADDRESS, _EXAMPLE_TOKEN = "node", "1.2.3.4", "abcdef.0123456789abcdef"
_PLACEHOLDER = "the placeholder that `kubeadm config print` writes"
_NAME_VARIABLE, _ADDRESS_VARIABLE = "cleanjoin_node_name", "cleanjoin_address"


def source_of(settings: Settings) -> str:
    """The user's kubeadm documents, in words."""
    given = settings.kubeadm_config
    is_a_file = isinstance(given, str) and given and not _documents.is_text(given)
    return f"{KUBEADM_CONFIG} ({shown(str(given).strip())})" if is_a_file else KUBEADM_CONFIG


def identity(settings: Settings, documents: Documents, kind: str, *, with_address: bool) -> dict[str, Any]:
    """For a host's settings. Its variables win over the document."""

    def choose(variable: str, own: str, field: str, given: str, parse: Callable[[Any], str]) -> tuple[str, str]:
        if own or not given:
            return own, own and variable
        origin = f"{field} of the {kind} in {source_of(settings)}"
        try:
            return parse(given), origin
        except ValueError as error:
            raise Refusal(f"{origin} {error}.") from None

    field = f"{'controlPlane.' if kind == config.JOIN else ''}localAPIEndpoint.advertiseAddress"
    given = documents.address(kind) if with_address else ""
    given = "" if given in ("0.0.0.0", "::") else given  # With these, kubeadm chooses.
    address, address_origin = choose(_ADDRESS_VARIABLE, settings.address, field, given, _settings.address)
    name, name_origin = choose(
        _NAME_VARIABLE, settings.node_name, "nodeRegistration.name", documents.name(kind), _settings.node_name
    )
    tokens = documents.get(kind).get("bootstrapTokens")
    return {
        "node_name": name,
        "address": address,
        "name_origin": name_origin,
        "address_origin": address_origin,
        "has_example_token": _EXAMPLE_TOKEN in str(tokens),
        "documents_give_taints": config.lookup(documents.get(kind), "nodeRegistration", "taints") is not None,
    }


def source(host: Host) -> str:
    return str(host.settings.get("source", KUBEADM_CONFIG))


def about_name(host: Host) -> str:
    origin = host.settings.get("name_origin")
    if not origin:
        return f"The name is its hostname. Change that, or give the Node another in {_NAME_VARIABLE}."
    if origin == _NAME_VARIABLE:
        return f"The name comes from {origin}. Correct that."
    return f"The name comes from {origin}. Take that out, and each host goes by its hostname."


def about_address(host: Host) -> str:
    origin = host.settings.get("address_origin") or host.facts.get("address_origin")
    if not origin:
        return (
            f"The address is {host.facts.get('address_choice', 'its default')}. Choose another in {_ADDRESS_VARIABLE}."
        )
    if origin == _ADDRESS_VARIABLE:
        return f"The address comes from {origin}. Correct that."
    what = f" is {_PLACEHOLDER}, and" if host.address == _EXAMPLE_ADDRESS else ""
    return f"The address{what} comes from {origin}. Correct that, or take it out."


def has_example_address(host: Host) -> bool:
    return host.address == _EXAMPLE_ADDRESS and host.settings.get("address_origin") != _ADDRESS_VARIABLE


def placeholders(host: Host) -> Iterator[str]:
    """Those with which kubeadm would go on."""
    origin = host.settings.get("name_origin")
    if origin and origin != _NAME_VARIABLE and host.node_name == _EXAMPLE_NAME != host.facts["hostname"].lower():
        yield f"Its Node would be called {_EXAMPLE_NAME}, which is {_PLACEHOLDER}. {about_name(host)}"
    if host.settings.get("has_example_token"):
        yield (
            f"bootstrapTokens of the {config.INIT} in {source(host)} has {_PLACEHOLDER}, so anyone who reaches the"
            " cluster could join it. Take that out."
        )
