"""Refreshes a grant, one try at a time. `Refreshing` commits, with a lease, before the provider is called."""

from __future__ import annotations

import secrets

from polynb.runtime import pending
from polynb.runtime.crashes import Commit
from polynb.runtime.grants.moves import Grant, move, read_row, save_row, scopes_in
from polynb.runtime.grants.vaults import ProviderFailure, Vault
from polynb.runtime.kernel import Kernel
from polynb.runtime.locks import Of
from polynb.runtime.runs import Work
from polynb.trust.errors import Refusal

LEASE_MS = 30_000
# By the try that follows. Three tries in a row would let a second's outage cost a holder their consent.
_WAITS_MS = {2: 5_000, 3: 60_000}


def refresh(kernel: Kernel, vault: Vault, grant: Grant, *, start: bool) -> None:
    """Makes the try that is due, if one is. The caller has the grant's turn."""
    if (lease := _take(kernel, grant, start)) is None:
        return
    slot, failure, scopes = grant.slot(kernel), None, set[str]()
    try:
        scopes = set(vault.refresh(slot, kernel.now()))
    except Exception as error:
        failure = failure_of(error)

    def conclude(work: Work) -> None:
        state = work.known(grant.chain).state
        if state["phase"] == "Revoked":  # meanwhile, so there may be a new token to withdraw
            save_row(work.connection, grant, due_at=work.now)
        elif read_row(work.connection, grant).lease == lease:
            has_shrunk = failure is None and not scopes.issuperset(scopes_in(slot.declared, state))
            _conclude(kernel, work, grant, ProviderFailure("fewer-scopes", final=True) if has_shrunk else failure)

    kernel.transact(Commit.RECOVERY, conclude, (Of.RUN, grant.chain))


def failure_of(error: Exception) -> ProviderFailure:
    """Nothing is taken from the words of an unforeseen error, which may hold a token."""
    if isinstance(error, ProviderFailure):
        return error
    return ProviderFailure("vault-refused" if isinstance(error, Refusal) else f"vault-raised-{type(error).__name__}")


def _take(kernel: Kernel, grant: Grant, start: bool) -> str | None:
    def take(work: Work) -> str | None:
        run, row = work.known(grant.chain), read_row(work.connection, grant)
        if run.state["phase"] == "Granted" and start:
            move(kernel, work, grant, "Refresh")
        elif run.state["phase"] != "Refreshing" or row.due_at > work.now:
            return None
        elif row.lease:  # it counts as a failure, so that even a refresh that always crashes ends
            _conclude(kernel, work, grant, ProviderFailure("interrupted"))
            if run.state["phase"] != "Refreshing":
                return None
        lease = secrets.token_hex(16)
        save_row(work.connection, grant, lease=lease, due_at=work.now + LEASE_MS)
        return lease

    return kernel.transact(Commit.RECOVERY, take, (Of.RUN, grant.chain))


def _conclude(kernel: Kernel, work: Work, grant: Grant, failure: ProviderFailure | None) -> None:
    if failure is None:
        state = move(kernel, work, grant, "Refreshed")
    else:
        state = move(kernel, work, grant, "TokenInvalid" if failure.final else "RefreshFailed", why=failure.why)
    due_at = work.now + _WAITS_MS[state["attempt"]] if state["phase"] == "Refreshing" else None
    save_row(work.connection, grant, lease=None, due_at=due_at)
    if due_at is None:
        pending.release(work.connection, work.now)
