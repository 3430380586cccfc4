"""Stands in for the OAuth 2 servers of Google and Stripe Connect."""

from __future__ import annotations

import re
import secrets
from base64 import urlsafe_b64encode
from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit

from polynb.adapters.oauth import OAuthClient
from polynb.adapters.standins.server import Answer, Request, StandIn
from polynb.runtime.clock import Clock, system_clock

_CLIENT_ID, _REDIRECT_URI = "stand-in-client", "http://127.0.0.1/consented"
_GOOGLE_SCOPE, _GOOGLE_CONSENT, _STRIPE_CONSENT = (
    "https://www.googleapis.com/auth/",
    "/o/oauth2/v2/auth",
    "/oauth/authorize",
)
_SCOPES = {
    "google": {f"{_GOOGLE_SCOPE}gmail.{each}" for each in ("readonly", "compose", "send")},
    "stripe": {"read_only", "read_write"},
}
_CODE_MS, _TOKEN_SECONDS = 600_000, 3600
_VERIFIER = re.compile(r"[A-Za-z0-9._~-]{43,128}")


@dataclass
class _Consent:
    holder: str | None
    scopes: list[str]
    account: str | None = None  # Stripe's
    revoked: bool = False


class _Code(NamedTuple):
    consent: _Consent
    asked: dict[str, str]
    until: int


def _error(name: str, status: int = 400) -> Answer:
    return Answer(status, {"error": name})


class OAuth(StandIn):
    """It knows one application, which `client` gives. An access token lasts an hour by `clock`.

    With `rotate`, each refresh gives a new refresh token and ends the old one. Otherwise it gives none, as Google does.
    """

    def __init__(self, *, clock: Clock = system_clock, rotate: bool = False) -> None:
        self._clock, self._rotate = clock, rotate
        self.secrets: list[str] = []  # each token and code that it has made, and the client's secret, to search for
        self._secret = self._mint("secret")
        self._codes: dict[str, _Code] = {}
        self._access: dict[str, tuple[_Consent, int]] = {}
        self._refresh: dict[str, _Consent] = {}
        super().__init__()

    def client(self) -> OAuthClient:
        return OAuthClient(_CLIENT_ID, self._secret, redirect_uri=_REDIRECT_URI, base_url=self.url)

    def consent(self, url: str, holder: str | None = None, *, scopes: Iterable[str] | None = None) -> str:
        """Agrees at a consent URL as `holder`, to all that it asks or to `scopes` of that. Gives the redirect."""
        asked = self._asked(url)
        granted = asked["scope"].split()
        if scopes is not None:
            if not (chosen := set(scopes)) <= _short(granted):
                raise ValueError(f"the URL asks only for {', '.join(sorted(_short(granted)))}")
            granted = [each if each in granted or each == "read_only" else _GOOGLE_SCOPE + each for each in chosen]
        with self._lock:
            account = None if _GOOGLE_SCOPE in asked["scope"] else _account()
            code = self._mint("code")
            self._codes[code] = _Code(_Consent(holder, sorted(granted), account), asked, self._clock() + _CODE_MS)
        return f"{_REDIRECT_URI}?{urlencode({'code': code, 'state': asked['state']})}"

    def decline(self, url: str) -> str:
        """Says no at a consent URL. Gives the redirect."""
        return f"{_REDIRECT_URI}?{urlencode({'error': 'access_denied', 'state': self._asked(url)['state']})}"

    def withdraw(self, holder: str | None) -> None:
        """The holder takes their consent back at the provider, which tells nobody."""
        with self._lock:
            for consent, _ in self._access.values():
                consent.revoked |= consent.holder == holder

    def expire_tokens(self) -> None:
        """Each access token lapses now, ahead of its time."""
        with self._lock:
            self._access = {token: (consent, 0) for token, (consent, _) in self._access.items()}

    def scopes_of(self, token: str | None) -> frozenset[str] | None:
        """As a program names them. None for a token that is unknown, expired or revoked."""
        return _short(consent.scopes) if (consent := self._valid(token)) else None

    def holder_of(self, token: str | None) -> str | None:
        return consent.holder if (consent := self._valid(token)) else None

    def _valid(self, token: str | None) -> _Consent | None:
        consent, until = self._access.get(token or "", (None, 0))
        return consent if consent and not consent.revoked and self._clock() < until else None

    def _mint(self, kind: str) -> str:
        self.secrets.append(made := f"stand-in-{kind}-{secrets.token_hex(12)}")
        return made

    def _asked(self, url: str) -> dict[str, str]:
        if not isinstance(url, str) or not url.startswith(f"{self.url}/"):
            raise ValueError("this is not a consent URL of this stand-in")
        parts = urlsplit(url)
        if fault := _fault_in(parts.path, asked := dict(parse_qsl(parts.query))):
            raise ValueError(f"the provider would refuse this URL: {fault}")
        return asked

    def _respond(self, request: Request) -> Answer:
        form = request.form
        if request.method == "GET" and request.path in (_GOOGLE_CONSENT, _STRIPE_CONSENT):
            fault = _fault_in(request.path, dict(request.query))
            text = fault or "This is a stand-in. Pass this URL to its `consent` or `decline`."
            return Answer(400 if fault else 200, text.encode(), {"Content-Type": "text/plain"})
        if request.method != "POST" or request.path not in ("/token", "/revoke", "/oauth/token", "/oauth/deauthorize"):
            return _error("not_found", 404)
        if request.path == "/revoke":
            token = form.get("token", "")
            return _revoked([self._refresh.get(token) or self._valid(token)], "invalid_token")
        secret = request.bearer if request.path == "/oauth/deauthorize" else form.get("client_secret")
        if (form.get("client_id"), secret) != (_CLIENT_ID, self._secret):
            return _error("invalid_client", 401)
        if request.path == "/oauth/deauthorize":
            account = form.get("stripe_user_id", "")
            return _revoked([each for each, _ in self._access.values() if each.account == account], "invalid_request")
        return self._grant(form, "google" if request.path == "/token" else "stripe")

    def _grant(self, form: dict[str, str], provider: str) -> Answer:
        match form.get("grant_type"):
            case "authorization_code":
                code = self._codes.pop(form.get("code", ""), None)
                if code is None or self._clock() > code.until or not _proves(form, code.asked):
                    return _error("invalid_grant")
                return self._issue(code.consent, provider == "stripe" or code.asked.get("access_type") == "offline")
            case "refresh_token":
                consent = self._refresh.get(token := form.get("refresh_token", ""))
                if consent is None or consent.revoked:
                    return _error("invalid_grant")
                if self._rotate:
                    del self._refresh[token]
                return self._issue(consent, self._rotate)
            case "client_credentials":
                if not (scopes := form.get("scope", "").split()) or not _SCOPES[provider].issuperset(scopes):
                    return _error("invalid_scope")
                return self._issue(_Consent(None, scopes, _account() if provider == "stripe" else None), False)
        return _error("unsupported_grant_type")

    def _issue(self, consent: _Consent, with_refresh: bool) -> Answer:
        token = self._mint("access")
        self._access[token] = consent, self._clock() + _TOKEN_SECONDS * 1000
        body: dict[str, Any] = {"access_token": token, "token_type": "Bearer", "expires_in": _TOKEN_SECONDS}
        body["scope"] = " ".join(consent.scopes)
        if with_refresh:
            body["refresh_token"] = self._mint("refresh")
            self._refresh[body["refresh_token"]] = consent
        if consent.account:
            body["stripe_user_id"] = consent.account
        return Answer(200, body)


def _account() -> str:
    return f"acct_{secrets.token_hex(8)}"


def _short(scopes: list[str]) -> frozenset[str]:
    return frozenset(
        [*(each.removeprefix(_GOOGLE_SCOPE) for each in scopes), *["read_only"] * ("read_write" in scopes)]
    )


def _fault_in(path: str, asked: dict[str, str]) -> str | None:
    scopes = asked.get("scope", "").split()
    faults = {
        "it is no consent page": path not in (_GOOGLE_CONSENT, _STRIPE_CONSENT),
        "response_type must be code": asked.get("response_type") != "code",
        "the client is unknown": asked.get("client_id") != _CLIENT_ID,
        "the redirect_uri is not registered": asked.get("redirect_uri") != _REDIRECT_URI,
        "state is missing": "state" not in asked,
        "a scope is unknown": not scopes
        or not set(scopes) <= _SCOPES["google" if path == _GOOGLE_CONSENT else "stripe"],
        "code_challenge_method must be S256": "code_challenge" in asked
        and asked.get("code_challenge_method") != "S256",
    }
    return next((fault for fault, holds in faults.items() if holds), None)


def _proves(form: dict[str, str], asked: dict[str, str]) -> bool:
    verifier = form.get("code_verifier", "")
    challenge = urlsafe_b64encode(sha256(verifier.encode()).digest()).rstrip(b"=").decode()
    proven = bool(_VERIFIER.fullmatch(verifier)) and challenge == asked.get("code_challenge")
    return form.get("redirect_uri") == asked["redirect_uri"] and (proven or "code_challenge" not in asked)


def _revoked(consents: list[_Consent | None], otherwise: str) -> Answer:
    live = [each for each in consents if each and not each.revoked]
    for each in live:
        each.revoked = True
    return Answer(200, {}) if live else _error(otherwise)
