"""`caps.egress` and `caps.api`"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from polynb.model.machines import Keyed, Target
from polynb.runtime.capabilities import requests, urls
from polynb.runtime.capabilities.errors import CapabilityRefused, OutOfBounds, TransportError
from polynb.runtime.capabilities.guard import Capability, Fate, Write
from polynb.runtime.capabilities.http import SECRET_HEADERS, Request, Response, Send
from polynb.runtime.capabilities.requests import Fields
from polynb.runtime.errors import PermanentError
from polynb.runtime.grants.tokens import CredentialUnavailable, send_as

MOST_REDIRECTS = 5
_REDIRECTS, _REPEATING = (301, 302, 303, 307, 308), (307, 308)


class _Web(Capability, ABC):
    _name: str
    _reserved: tuple[str, ...] = ()

    def get(self, url: str, *, params: Fields | None = None, headers: Mapping[str, str] | None = None) -> Response:
        return self._call(Request("GET", url, headers or {}), params, {})

    def post(
        self,
        url: str,
        *,
        json: Any = None,
        data: Fields | str | bytes | None = None,
        params: Fields | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Response:
        """`data` is a form's fields, or the body itself."""
        described, body = requests.body_of(json, data)
        return self._call(Request("POST", url, headers or {}, body), params, described)

    def _call(self, asked: Request, params: Fields | None, described: dict[str, str]) -> Response:
        guard, call = self._guard, f"{self._name}.{asked.method.lower()}"
        targets = self._targets(call)
        with guard.judging(call):
            url = urls.within(requests.with_query(asked.url, params), targets)
            headers = described | requests.headers_of(asked.headers, *self._reserved)
        if isinstance(keyed := guard.attempt.effect.idempotent, Keyed):
            key = requests.folded(keyed.header)
            headers = {name: value for name, value in headers.items() if requests.folded(name) != key}
            if asked.method == "POST":
                guard.use_key(call)
                headers[keyed.header.lower()] = guard.attempt.intent
        return self._perform(call, asked._replace(url=str(url), headers=headers), targets)

    def _targets(self, call: str) -> list[Target]:
        effect = self._guard.attempt.effect
        if self._name != (own := "api" if effect.uses else "egress"):
            fault = f"`{effect.name}` uses {'a' if effect.uses else 'no'} credential, so it cannot have `{self._name}`"
            self._guard.refuse(call, "not-granted", f"{fault}; `caps.{own}` takes its place")
        return self._guard.granted(call, "egress", "egress:external", "egress:public")

    @abstractmethod
    def _perform(self, call: str, request: Request, targets: list[Target]) -> Response: ...

    def _exchange(self, call: str, request: Request) -> Response:
        guard = self._guard
        transport: Send = guard.transport(call, "http")
        timed = request._replace(timeout=guard.seconds_left(call))
        write = guard.begin_write() if request.method == "POST" else Write()
        response = guard.carry(call, lambda: _tidied(transport(timed)), write)
        write.fate = _fate(response.status)
        return response


class Egress(_Web):
    _name = "egress"

    def _perform(self, call: str, request: Request, targets: list[Target]) -> Response:
        followed = 0
        while (response := self._exchange(call, request)).status in _REDIRECTS and "location" in response.headers:
            with self._guard.judging(f"a redirect of {call}"):
                if (followed := followed + 1) > MOST_REDIRECTS:
                    raise OutOfBounds("too-many-redirects", f"at most {MOST_REDIRECTS} are followed")
                request = self._redirected(request, response, targets)
        return response

    def _redirected(self, request: Request, response: Response, targets: list[Target]) -> Request:
        start, keyed = urls.normalised(request.url), self._guard.attempt.effect.idempotent
        end = urls.redirected(start, response.headers["location"], targets)
        of_write = {"content-type", *([keyed.header.lower()] if isinstance(keyed, Keyed) else [])}
        # Any header may hold a key that was meant for the first host alone.
        kept = set(request.headers) if end.origin == start.origin else {"accept", *of_write}
        if response.status not in _REPEATING:
            request, kept = request._replace(method="GET", body=b""), kept - of_write
        return request._replace(url=str(end), headers={k: v for k, v in request.headers.items() if k in kept})


class Api(_Web):
    _name, _reserved = "api", ("authorization",)

    def _perform(self, call: str, request: Request, targets: list[Target]) -> Response:
        guard, attempt = self._guard, self._guard.attempt
        uses = attempt.effect.uses
        assert uses is not None
        credential = f"{guard.kernel.build.model.machines[attempt.machine].module}.{uses.credential}"
        holder = attempt.payload[uses.holder] if uses.holder else None
        timed, refusals = request._replace(timeout=guard.seconds_left(call)), list[Exception]()

        def send(signed: Request) -> Response:
            try:
                return self._exchange(call, signed)
            except (CapabilityRefused, PermanentError) as refusal:
                refusals.append(refusal)  # `send_as` lets no error through as it is
                raise

        try:
            return send_as(guard.kernel, credential, holder, uses.scopes, timed, send)
        except TransportError as error:
            raise (refusals or [error])[0] from None
        except CredentialUnavailable as lack:
            if lack.final:
                raise PermanentError(f"{call}: {lack.reason}") from None
            fault = f"nothing was sent: {lack}"
        except Exception as error:  # a host's own vault may quote a token
            fault = f"the vault raised {type(error).__name__}"
        return guard.fail(call, fault)


def _tidied(response: Response) -> Response:
    status, headers, body = response
    shown = {name.lower(): value for name, value in headers.items() if name.lower() not in SECRET_HEADERS}
    return Response(int(status), shown, body)


def _fate(status: int) -> Fate:
    if 400 <= status < 500 or status in _REPEATING:
        return "refused"
    # Slack, for one, refuses with a 200. A 303 is how a form says that it is done.
    return "answered" if 200 <= status < 300 else "unclear"
