"""An attempt's bootstrap token and its use of the kubeadm-certs Secret. Other people's are left alone."""

from __future__ import annotations

import base64
import time
from collections.abc import Collection
from dataclasses import dataclass, replace

from .._kube import csr
from .._kube.api import Api, Object, unless_a_webhook_is_down
from .._kube.resources import CSRS, SECRETS
from .._rules.attempt import TOKEN_DESCRIPTION, Attempt
from .._waiting import OVERALL_FACTOR

_CERTS = f"{SECRETS}/kubeadm-certs"
_CERTS_ACCESS = tuple(
    f"/apis/rbac.authorization.k8s.io/v1/namespaces/kube-system/{kind}/kubeadm:kubeadm-certs"
    for kind in ("rolebindings", "roles")
)
_TOKEN_TYPE = "bootstrap.kubernetes.io/token"
_OWNER_DESCRIPTION = "Proxy for managing TTL for the kubeadm-certs secret"


def issue_token(api: Api, attempt: Attempt, token: str) -> None:
    if _own_token(api, attempt):
        return
    # It expires by itself should we never get to revoke it, but outlasts the steps before its use.
    lifetime = max(900, 3 * OVERALL_FACTOR * attempt.step_timeout)
    content = {
        "description": attempt.token_description,
        "token-id": attempt.token_id,
        "token-secret": token.partition(".")[2],
        "expiration": timestamp_in(lifetime),
        "usage-bootstrap-authentication": "true",
        "auth-extra-groups": "system:bootstrappers:kubeadm:default-node-token",
    }
    metadata = {"name": f"bootstrap-token-{attempt.token_id}"}
    secret = {"apiVersion": "v1", "kind": "Secret", "type": _TOKEN_TYPE, "metadata": metadata, "stringData": content}
    unless_a_webhook_is_down(lambda: api.create(SECRETS, secret))


def revoke_token(api: Api, attempt: Attempt) -> None:
    token = _own_token(api, attempt)
    if token:
        _delete(api, SECRETS, token)


def token_ids(api: Api) -> list[str]:
    return [*_tokens(api)]


def revoke_used(api: Api, node_names: Collection[str], before: Collection[str], on_host: str) -> list[str]:
    """Revoke the new tokens that only this host has used. Returns the others that may be its."""
    requests, unknown = api.list(CSRS), []
    for token_id, token in _tokens(api).items():
        if token_id in before or _description(token).startswith((_OWNER_DESCRIPTION, TOKEN_DESCRIPTION)):
            continue
        made_with_it = (it for it in requests if it["spec"].get("username") == f"system:bootstrap:{token_id}")
        users = {any(csr.belongs_to(request, name) for name in node_names) for request in made_with_it}
        if users == {True} or (not users and token_id == on_host):
            _delete(api, SECRETS, token)
        elif users != {False} or token_id == on_host:
            unknown.append(f"the bootstrap token {token_id} is new, but may be someone else's")
    return unknown


def delete_requests(api: Api, attempt: Attempt) -> None:
    """The CSRs that were made with the token. They can be there without a Node."""
    for request in api.list(CSRS):
        if request["spec"].get("username") == f"system:bootstrap:{attempt.token_id}":
            _delete(api, CSRS, request)


@dataclass(frozen=True)
class Upload:
    """What `kubeadm init phase upload-certs` replaces. It gives the Secret an owner: a new token with no rights."""

    secret_before: Object | None  # an operator's own copy, which is encrypted with their key
    owners_before: list[str]
    had_access: bool
    over_by: str  # a token that was made later is not from this upload
    owner: str = ""  # empty until the upload is known to have ended

    @classmethod
    def intended(cls, api: Api, seconds: float) -> Upload:
        secret = api.get(_CERTS)
        return cls(
            secret_before=secret and {"data": secret.get("data"), "owners": secret["metadata"].get("ownerReferences")},
            owners_before=[token["metadata"]["name"] for token in _owner_tokens(api)],
            had_access=api.get(_CERTS_ACCESS[-1]) is not None,
            over_by=timestamp_in(seconds),
        )

    def done(self, api: Api) -> Upload:
        return replace(self, owner=_owner_of(api.get(_CERTS)))

    def undo(self, api: Api) -> None:
        ours = self._own_tokens(api)
        secret = api.get(_CERTS)
        is_ours = _owner_of(secret) in {self.owner, *(token["metadata"]["name"] for token in ours)} - {""}
        if not self.had_access and (is_ours or not secret):
            for path in _CERTS_ACCESS:
                access = api.get(path)
                if access:
                    api.delete(path, uid=access["metadata"]["uid"])
        if secret and is_ours:
            self._put_back(api, secret)
        # Last, as the garbage collector takes the Secret along with its owner.
        for token in ours:
            _delete(api, SECRETS, token)

    def _put_back(self, api: Api, secret: Object) -> None:
        if self.secret_before:
            metadata = {**secret["metadata"], "ownerReferences": self.secret_before["owners"]}
            api.replace(_CERTS, {**secret, "metadata": metadata, "data": self.secret_before["data"]})
        else:
            _delete(api, SECRETS, secret)

    def leftovers(self, api: Api) -> list[str]:
        return [*map(_in_words, self._own_tokens(api))]

    def _own_tokens(self, api: Api) -> list[Object]:
        new = [token for token in _owner_tokens(api) if token["metadata"]["name"] not in self.owners_before]
        if self.owner:
            return [token for token in new if token["metadata"]["name"] == self.owner]
        return [token for token in new if token["metadata"]["creationTimestamp"] <= self.over_by]


def token_leftovers(api: Api, attempt: Attempt) -> list[str]:
    token = _own_token(api, attempt)
    return [_in_words(token)] if token else []


def _in_words(token: Object) -> str:
    """Its Secret's name has half of the token."""
    made = token["metadata"]["creationTimestamp"]
    return f'the bootstrap token of {made} that `kubeadm token list` describes as "{_description(token)}"'


def _own_token(api: Api, attempt: Attempt) -> Object | None:
    token = api.get(f"{SECRETS}/bootstrap-token-{attempt.token_id}")
    return token if token and _description(token) == attempt.token_description else None


def _owner_tokens(api: Api) -> list[Object]:
    return [token for token in _tokens(api).values() if _description(token) == _OWNER_DESCRIPTION]


def _tokens(api: Api) -> dict[str, Object]:
    """By their public halves."""
    tokens = api.list(SECRETS, fields=f"type={_TOKEN_TYPE}")
    return {token["metadata"]["name"].removeprefix("bootstrap-token-"): token for token in tokens}


def timestamp_in(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + seconds))


def _description(token: Object) -> str:
    return base64.b64decode((token.get("data") or {}).get("description", "")).decode(errors="replace")


def _owner_of(secret: Object | None) -> str:
    owners = secret["metadata"].get("ownerReferences") if secret else None
    return str(owners[0]["name"]) if owners else ""


def _delete(api: Api, collection: str, item: Object) -> None:
    api.delete(f"{collection}/{item['metadata']['name']}", uid=item["metadata"]["uid"], secret=item)
