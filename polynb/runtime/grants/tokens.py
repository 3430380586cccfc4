"""Sends a request with a holder's token, which only the vault sees."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable

from polynb.runtime.capabilities.errors import TransportError
from polynb.runtime.capabilities.http import Request, Response
from polynb.runtime.grants.grant_check import shortfall
from polynb.runtime.grants.moves import Grant, credentials_of, qualified, read_state
from polynb.runtime.grants.refreshing import refresh
from polynb.runtime.grants.vaults import Vault
from polynb.runtime.kernel import Kernel
from polynb.trust.errors import Refusal


class CredentialUnavailable(Exception):
    """Nothing was sent. Unless it is `final`, a later attempt may do better."""

    def __init__(self, reason: str, message: str, *, final: bool) -> None:
        super().__init__(message)
        self.reason, self.final = reason, final


def send_as(
    kernel: Kernel,
    credential: str,
    holder: str | None,
    scopes: Iterable[str],
    request: Request,
    send: Callable[[Request], Response],
) -> Response:
    """It may call the provider for a new token, so it must be called outside any transaction."""
    name = qualified(kernel.build, credential)
    declared = credentials_of(kernel.build)[name]
    grant = Grant(name, holder if declared.holder else None)
    if not request.url.startswith(declared.address):  # which ends in a slash, so it fixes the host and the port
        message = f"a token of {name} goes only under {declared.address}"
        raise CredentialUnavailable("outside-provider", message, final=True)
    if (vault := kernel.custody.vault) is None:
        raise CredentialUnavailable("credential-unavailable", "no vault is connected", final=False)
    end = time.monotonic() + request.timeout
    try:
        _make_ready(kernel, vault, grant, tuple(scopes))
        # A refresh must not carry the request past its attempt's lease.
        if (left := end - time.monotonic()) <= 0:
            raise CredentialUnavailable("credential-unavailable", "a refresh took all of its time", final=False)
        return vault.send(grant.slot(kernel), request._replace(timeout=left), lambda signed: _discreetly(send, signed))
    except Refusal as refusal:
        raise CredentialUnavailable("credential-unavailable", refusal.message, final=False) from None


def _make_ready(kernel: Kernel, vault: Vault, grant: Grant, scopes: tuple[str, ...]) -> None:
    slot = grant.slot(kernel)
    with kernel.custody.turn(grant.name):
        state = read_state(kernel, grant)
        if state and state["phase"] == "Refreshing":
            refresh(kernel, vault, grant, start=False)
        elif not shortfall(slot.declared, state, scopes) and not vault.is_fresh(slot, kernel.now()):
            refresh(kernel, vault, grant, start=True)
        state = read_state(kernel, grant)
    if reason := shortfall(slot.declared, state, scopes):
        phase = state["phase"] if state else "not requested"
        fault = f"lacks one of {', '.join(scopes)}" if phase == "Granted" else f"is {phase}"
        raise CredentialUnavailable(reason, f"the grant {grant.name!r} {fault}", final=phase != "Refreshing")


def _discreetly(send: Callable[[Request], Response], signed: Request) -> Response:
    """An HTTP client's error often carries its request, so none is passed on, not even as a cause."""
    try:
        return send(signed)
    except Exception as error:
        secret = signed.headers.get("authorization", "").rpartition(" ")[2]
        plain = type(error) is TransportError and secret not in str(error)
        message = str(error) if plain else f"the transport raised {type(error).__name__}"
    raise TransportError(message)
