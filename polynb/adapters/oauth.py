"""An OAuth 2 client. authlib writes each request, and the runtime's own transport, which has no proxy and follows no
redirect, sends it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any, NamedTuple
from urllib.parse import urlencode

import msgspec

from polynb.adapters.extras import require
from polynb.model.declarations import Credential
from polynb.runtime.capabilities import http
from polynb.runtime.capabilities.errors import TransportError
from polynb.runtime.grants.vaults import ProviderFailure

_TIMEOUT_SECONDS = 10.0  # well within a refresh's lease
_BASE_URL = re.compile(r"(https://[A-Za-z0-9.-]+|http://127\.0\.0\.1)(:\d{1,5})?(/[\w.~/-]*)?")
_ERRORS = (
    "invalid_request", "invalid_client", "invalid_grant", "invalid_scope", "invalid_token",
    "unauthorized_client", "unsupported_grant_type",
)  # fmt: skip
_Token = Annotated[str, msgspec.Meta(pattern=r"\A[!-~]+\Z", max_length=16_384)]  # it goes into a header


class Provider(NamedTuple):
    """Each endpoint is a host and a path."""

    consent: tuple[str, str]
    token: tuple[str, str]
    revocation: tuple[str, str]
    scope_prefix: str = ""
    consent_parameters: Mapping[str, str] = {}
    includes: Mapping[str, str] = {}  # a scope, and a lesser one that comes with it


_STRIPE = "https://connect.stripe.com"
PROVIDERS = {
    "google": Provider(
        ("https://accounts.google.com", "/o/oauth2/v2/auth"),
        ("https://oauth2.googleapis.com", "/token"),
        ("https://oauth2.googleapis.com", "/revoke"),
        "https://www.googleapis.com/auth/",
        {"access_type": "offline", "prompt": "consent"},  # without `prompt`, only a first consent gives a refresh token
    ),
    "stripe-connect": Provider(
        (_STRIPE, "/oauth/authorize"),
        (_STRIPE, "/oauth/token"),
        (_STRIPE, "/oauth/deauthorize"),
        includes={"read_write": "read_only"},
    ),
}


class Issued(msgspec.Struct, frozen=True):
    """A token endpoint's answer."""

    access_token: _Token
    token_type: Annotated[str, msgspec.Meta(pattern=r"(?i)\Abearer\Z")] = "Bearer"
    refresh_token: _Token | None = None
    expires_in: Annotated[int, msgspec.Meta(ge=0, le=2**40)] | None = None
    scope: str | None = None
    stripe_user_id: str | None = None

    def __repr__(self) -> str:
        return "<tokens>"

    def scopes(self, declared: Credential) -> list[str] | None:
        """None if it does not say, which means all that were asked for."""
        if self.scope is None:
            return None
        provider = PROVIDERS[declared.provider]
        given = {each.removeprefix(provider.scope_prefix) for each in self.scope.split()}
        return sorted(given | {lesser for scope, lesser in provider.includes.items() if scope in given})


class OAuthClient:
    """An application as the provider has registered it. `base_url` replaces the provider's hosts, for a stand-in."""

    def __init__(
        self, client_id: str, client_secret: str, *, redirect_uri: str | None = None, base_url: str | None = None
    ) -> None:
        optional = {"redirect_uri": redirect_uri, "base_url": base_url}
        given = {name: value for name, value in optional.items() if value is not None}
        for name, value in ({"client_id": client_id, "client_secret": client_secret} | given).items():
            if not (isinstance(value, str) and re.fullmatch("[!-~]+", value)):
                raise ValueError(f"{name} must be a str of visible ASCII, with no space or line break")
        if base_url is not None and not _BASE_URL.fullmatch(base_url):
            raise ValueError("base_url must start with https://, or with http://127.0.0.1, and have no user or query")
        self.client_id, self.redirect_uri, self._secret, self._base = client_id, redirect_uri, client_secret, base_url
        self._grammar = require("authlib.oauth2.rfc6749.parameters", "oauth")

    def __repr__(self) -> str:
        return f"<OAuthClient {self.client_id}>"

    def consent_url(self, declared: Credential, state: str, verifier: str | None) -> str:
        from authlib.oauth2.rfc7636 import create_s256_code_challenge

        provider = PROVIDERS[declared.provider]
        more = dict(provider.consent_parameters)
        if verifier:
            more |= {"code_challenge": create_s256_code_challenge(verifier), "code_challenge_method": "S256"}
        url: str = self._grammar.prepare_grant_uri(
            self._url(provider.consent), self.client_id, "code", self.redirect_uri, _asked(declared), state, **more
        )
        return url

    def first_tokens(self, declared: Credential, code: str | None, verifier: str | None) -> Issued:
        if code is None:
            return self.tokens(declared, "client_credentials", scope=_asked(declared))
        return self.tokens(
            declared, "authorization_code", code=code, redirect_uri=self.redirect_uri, code_verifier=verifier
        )

    def tokens(self, declared: Credential, grant_type: str, **fields: Any) -> Issued:
        form = self._grammar.prepare_token_request(grant_type, **fields)
        answer = self._post(PROVIDERS[declared.provider].token, form)
        with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
            return msgspec.json.decode(answer.body, type=Issued, strict=False)
        raise ProviderFailure("malformed-answer")

    def revoke(self, declared: Credential, token: str, account: str | None) -> None:
        from authlib.oauth2.rfc7009 import prepare_revoke_token_request

        endpoint = PROVIDERS[declared.provider].revocation
        if declared.provider != "stripe-connect":
            self._post(endpoint, prepare_revoke_token_request(token, body="")[0])
        elif account:  # Stripe revokes an account's access, and has no call for one token
            self._post(endpoint, urlencode({"stripe_user_id": account}), {"authorization": f"Bearer {self._secret}"})
        else:
            raise ProviderFailure("no-account", final=True)

    def _url(self, endpoint: tuple[str, str]) -> str:
        return (self._base or endpoint[0]).rstrip("/") + endpoint[1]

    def _post(self, endpoint: tuple[str, str], form: str, more: Mapping[str, str] = {}) -> http.Response:
        from authlib.oauth2.auth import ClientAuth

        usual = {"accept": "application/json", "content-type": "application/x-www-form-urlencoded"}
        authentication = ClientAuth(self.client_id, self._secret, "client_secret_post")
        url, headers, body = authentication.prepare("POST", self._url(endpoint), {**usual, **more}, form)
        try:
            answer = http.send(http.Request("POST", url, headers, body.encode(), _TIMEOUT_SECONDS))
        except TransportError:
            raise ProviderFailure("no-answer") from None
        if not answer.ok:
            error = _error_in(answer)
            raise ProviderFailure(error or f"status-{answer.status}", final=error in ("invalid_grant", "invalid_token"))
        return answer


def _asked(declared: Credential) -> str:
    provider = PROVIDERS[declared.provider]
    lesser = {provider.includes.get(scope) for scope in declared.scopes}
    return " ".join(provider.scope_prefix + scope for scope in declared.scopes if scope not in lesser)


def _error_in(answer: http.Response) -> str | None:
    """Only a word of the standard's, since it is journaled, and only from an answer that is definite."""
    with suppress(ValueError, RecursionError, LookupError, TypeError):
        if answer.status in (400, 401) and (error := answer.json()["error"]) in _ERRORS:
            return str(error)
    return None
