"""Connects a vault, asks for a grant, and takes the holder's answer."""

from __future__ import annotations

import secrets
from urllib.parse import parse_qsl

from sqlalchemy import select

from polynb.diagnostics import Code
from polynb.runtime import pending
from polynb.runtime.crashes import Commit
from polynb.runtime.grants.moves import (
    Grant,
    begin,
    credentials_of,
    move,
    read_state,
    save_row,
    scope_map,
    scopes_in,
)
from polynb.runtime.grants.refreshing import failure_of
from polynb.runtime.grants.tables import grants
from polynb.runtime.grants.vaults import Vault
from polynb.runtime.kernel import Kernel
from polynb.runtime.runs import Work
from polynb.trust.digests import digest_of_bytes
from polynb.trust.errors import Refusal

CONSENT_MS = 1_800_000
_LONGEST_REDIRECT = 16_384


def connect(kernel: Kernel, vault: object) -> None:
    if isinstance(vault, type) or not isinstance(vault, Vault):
        given = f"the class {vault.__name__}" if isinstance(vault, type) else f"a {type(vault).__name__}"
        raise Refusal(f"{given} is not a vault, such as `EncryptedVault(…)`", Code.ADAPTER_NOT_CERTIFIED)
    if vault.development and kernel.custody.production:
        message = "the project's anchor is marked production, and this vault is for development; use `EncryptedVault`"
        raise Refusal(message, Code.VAULT_NOT_FOR_PRODUCTION)
    vault.open(credentials_of(kernel.build), kernel.custody.project)
    kernel.custody.vault = vault
    kernel.transact(Commit.RECOVERY, lambda work: pending.release(work.connection, work.now))


def request(kernel: Kernel, grant: Grant) -> str | None:
    vault, slot = _vault(kernel), grant.slot(kernel)
    with kernel.custody.turn(grant.name):
        held = read_state(kernel, grant)
        if slot.declared.grant == "client_credentials":
            in_force = held is not None and held["phase"] in ("Granted", "Refreshing")
            if not (held and in_force and scopes_in(slot.declared, held) == slot.declared.scopes):
                _require_askable(grant, held and held["phase"])
                _obtain(kernel, vault, grant, None)
            return None
        _require_askable(grant, held and held["phase"])
        state = secrets.token_urlsafe(32)
        url = vault.consent_url(slot, state)
        with kernel.commit(Commit.APPROVAL) as work:
            _ask(kernel, work, grant)
            save_row(work.connection, grant, consent=_digest(state), consent_until=work.now + CONSENT_MS)
        return url


def complete(kernel: Kernel, redirect: str) -> Grant:
    """A redirect that does not count is audited. No message repeats any of it, since it holds the code."""
    try:
        vault, answer = _vault(kernel), _answer_in(redirect)
        grant = _use_up(kernel, answer["state"])
        if "error" in answer or not answer.get("code"):
            raise Refusal(f"consent to {grant.name!r} was not given; the grant stays Requested")
        with kernel.custody.turn(grant.name):
            _obtain(kernel, vault, grant, answer["code"])
    except Refusal as refusal:
        kernel.audit("consent", "refused", str(refusal))
        raise
    return grant


def _vault(kernel: Kernel) -> Vault:
    if kernel.custody.vault is None:
        raise Refusal("no vault is connected; call `connect_vault` first")
    return kernel.custody.vault


def _require_askable(grant: Grant, phase: object) -> None:
    if phase == "Revoked":
        raise Refusal(f"the grant {grant.name!r} is revoked, which is final")
    if phase == "Refreshing":
        raise Refusal(f"the grant {grant.name!r} is being refreshed; ask again when that has ended")


def _ask(kernel: Kernel, work: Work, grant: Grant) -> None:
    phase = begin(kernel, work, grant).state["phase"]
    _require_askable(grant, phase)
    if phase != "Requested":
        move(kernel, work, grant, "AskAgain")


def _digest(state: str) -> str:
    return digest_of_bytes(state.encode(errors="replace"))


def _answer_in(redirect: str) -> dict[str, str]:
    if len(redirect) > _LONGEST_REDIRECT:
        raise Refusal(f"the redirect is longer than the limit of {_LONGEST_REDIRECT} characters")
    pairs = parse_qsl(redirect.strip().partition("#")[0].split("?", 1)[-1])
    if len(answer := dict(pairs)) != len(pairs) or "state" not in answer:
        raise Refusal("this is not the provider's redirect, whose query has `state`, and each parameter once")
    return answer


def _use_up(kernel: Kernel, state: str) -> Grant:
    with kernel.commit(Commit.APPROVAL) as work:
        row = work.connection.execute(select(grants).where(grants.c.consent == _digest(state))).first()
        if row is None or (grant := Grant.named(row.name)).credential not in credentials_of(kernel.build):
            raise Refusal("no request waits for this redirect: it was used, or replaced by a later one, or is not ours")
        if work.now > row.consent_until:
            raise Refusal(f"the request for {grant.name!r} lapsed after {CONSENT_MS // 60_000} minutes; ask again")
        save_row(work.connection, grant, consent=None, consent_until=None)
        return grant


def _obtain(kernel: Kernel, vault: Vault, grant: Grant, code: str | None) -> None:
    slot, why = grant.slot(kernel), None
    try:
        granted = vault.obtain(slot, code, kernel.now())
    except Refusal:
        raise
    except Exception as error:
        why = failure_of(error).why
    if why is not None:
        raise Refusal(f"the provider gave no token for {grant.name!r} ({why}); request the grant again")
    with kernel.commit(Commit.APPROVAL) as work:
        if begin(kernel, work, grant).state["phase"] != "Revoked":
            _ask(kernel, work, grant)
            move(kernel, work, grant, "Consent", {"granted": scope_map(slot.declared, granted)})
            save_row(work.connection, grant, consent=None, consent_until=None)
            return
        save_row(work.connection, grant, due_at=work.now)  # the tokens that have just come must be withdrawn too
    _require_askable(grant, "Revoked")
