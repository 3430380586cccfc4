"""Vaults. Tokens come from the provider into one, and leave it only in a request to that provider."""

from __future__ import annotations

import os
import secrets
from collections.abc import Collection, Mapping
from pathlib import Path

import msgspec

from polynb.adapters.oauth import Issued, OAuthClient
from polynb.adapters.vault_files import SealedFiles
from polynb.diagnostics import Code
from polynb.model.declarations import Credential
from polynb.runtime.capabilities.http import Request, Response, Send
from polynb.runtime.grants.vaults import ProviderFailure, Slot
from polynb.trust.errors import Refusal
from polynb.trust.home import Folder, find_home
from polynb.trust.keyfiles import require_location

_MARGIN_MS = 60_000  # a token is replaced this long before it lapses
_BLANK = "[token]"


class _Held(msgspec.Struct, frozen=True):
    access: str
    refresh: str | None
    fresh_until: int | None
    scopes: list[str]
    account: str | None

    def __repr__(self) -> str:
        return "<tokens>"


class _Vault:
    development: bool
    _entries: SealedFiles | dict[str, bytes]

    def __init__(self, clients: Mapping[str, OAuthClient]) -> None:
        if not isinstance(clients, Mapping) or not all(isinstance(each, OAuthClient) for each in clients.values()):
            raise TypeError("clients must be a dict from a credential's name to an OAuthClient")
        self._clients = dict(clients)
        self._turned_away: dict[str, str] = {}  # by label: the token that was last answered 401

    def __repr__(self) -> str:
        return f"<{type(self).__name__} for {', '.join(map(str, self._clients)) or 'no credential'}>"

    def open(self, credentials: Mapping[str, Credential], project: Path | None) -> None:
        for given, client in self._clients.items():
            named = [each for name, each in credentials.items() if given in (name, each.name)]
            if len(named) != 1:
                fault = "which several modules declare" if named else "which is no credential of the program"
                message = (
                    f"the vault has a client for {given!r:.80}, {fault}; it has {', '.join(credentials) or 'none'}"
                )
                raise Refusal(message, Code.ADAPTER_NOT_CERTIFIED)
            if named[0].grant == "authorization_code" and client.redirect_uri is None:
                raise Refusal(f"a person consents to {given}, so its client needs a `redirect_uri`")

    def consent_url(self, slot: Slot, state: str) -> str:
        client, verifier = self._client(slot), secrets.token_urlsafe(64) if slot.declared.pkce else None
        if verifier:
            self._entries[_label(slot, "verifier")] = verifier.encode()
        return client.consent_url(slot.declared, state, verifier)

    def obtain(self, slot: Slot, code: str | None, now: int) -> Collection[str]:
        client, verifier = self._client(slot), self._entries.get(_label(slot, "verifier"))
        if slot.declared.pkce and verifier is None:
            raise Refusal("this vault did not make the request, so it lacks the verifier; request the grant again")
        issued = client.first_tokens(slot.declared, code, verifier.decode() if verifier else None)
        # Nothing is kept from an earlier consent, which may have been another account's.
        scopes = self._keep(slot, issued, now, _Held("", None, None, list(slot.declared.scopes), None))
        self._entries.pop(_label(slot, "verifier"), None)
        return scopes

    def is_fresh(self, slot: Slot, now: int) -> bool:
        self._client(slot)
        if slot.declared.grant == "client_credentials" and self._entries.get(_label(slot)) is None:
            return False
        held = self._held(slot)
        lapsed = held.fresh_until is not None and now >= held.fresh_until
        return not lapsed and self._turned_away.get(_label(slot)) != held.access

    def refresh(self, slot: Slot, now: int) -> Collection[str]:
        if slot.declared.grant == "client_credentials":
            return self.obtain(slot, None, now)
        if (held := self._held(slot)).refresh is None:
            raise ProviderFailure("no-refresh-token", final=True)
        issued = self._client(slot).tokens(slot.declared, "refresh_token", refresh_token=held.refresh)
        return self._keep(slot, issued, now, held)

    def send(self, slot: Slot, request: Request, transport: Send) -> Response:
        if not request.url.startswith(slot.declared.address):
            raise Refusal(f"a token of {slot.credential} goes only under {slot.declared.address}")
        token = self._held(slot).access
        headers = {name: value for name, value in request.headers.items() if name not in ("host", "authorization")}
        response = transport(request._replace(headers=headers | {"authorization": f"Bearer {token}"}))
        if response.status == 401:
            self._turned_away[_label(slot)] = token
        # A service may quote the token that it was sent, in an error above all.
        blanked = {name: value.replace(token, _BLANK) for name, value in response.headers.items()}
        return Response(response.status, blanked, response.body.replace(token.encode(), _BLANK.encode()))

    def revoke(self, slot: Slot) -> None:
        if self._entries.get(_label(slot)) is None:
            raise ProviderFailure("no-token", final=True)
        held = self._held(slot)
        self._client(slot).revoke(slot.declared, held.refresh or held.access, held.account)

    def erase(self, slot: Slot) -> None:
        self._turned_away.pop(_label(slot), None)
        for label in (_label(slot), _label(slot, "verifier")):
            self._entries.pop(label, None)

    def _client(self, slot: Slot) -> OAuthClient:
        if client := self._clients.get(slot.credential) or self._clients.get(slot.declared.name):
            return client
        raise Refusal(f"the vault has no client for the credential {slot.credential}")

    def _held(self, slot: Slot) -> _Held:
        if (entry := self._entries.get(_label(slot))) is None:
            advice = "connect the vault that has them, or request the grant again"
            raise Refusal(f"the vault has no tokens for this grant of {slot.credential}; {advice}")
        return msgspec.json.decode(entry, type=_Held)

    def _keep(self, slot: Slot, issued: Issued, now: int, earlier: _Held) -> list[str]:
        scopes, until = issued.scopes(slot.declared), None
        if issued.expires_in is not None:
            until = now + max(issued.expires_in * 1000 - _MARGIN_MS, issued.expires_in * 500)
        refresh, account = issued.refresh_token or earlier.refresh, issued.stripe_user_id or earlier.account
        held = _Held(issued.access_token, refresh, until, earlier.scopes if scopes is None else scopes, account)
        self._entries[_label(slot)] = msgspec.json.encode(held)
        self._turned_away.pop(_label(slot), None)
        return held.scopes


def _label(slot: Slot, what: str = "tokens") -> str:
    return msgspec.json.encode([what, slot.store, slot.credential, slot.holder, slot.declared.provider]).decode()


class DevelopmentVault(_Vault):
    """Keeps tokens in memory, so they end with the process. A production project refuses it."""

    development = True

    def __init__(self, clients: Mapping[str, OAuthClient]) -> None:
        super().__init__(clients)
        self._entries = {}


class EncryptedVault(_Vault):
    """Keeps tokens in `folder`, under the key at `env:NAME` or `file:PATH`. Connecting it opens or makes the folder."""

    development = False

    def __init__(self, clients: Mapping[str, OAuthClient], *, folder: Folder, key: str) -> None:
        super().__init__(clients)
        if not isinstance(folder, str | os.PathLike) or not isinstance(key, str):
            raise TypeError('folder must be a path, and key "env:NAME" or "file:PATH"')
        require_location(key)
        self._folder, self._key = find_home().expand(os.fspath(folder), Path.cwd()), key

    def open(self, credentials: Mapping[str, Credential], project: Path | None) -> None:
        super().open(credentials, project)
        self._entries = SealedFiles(self._folder, self._key, project)
