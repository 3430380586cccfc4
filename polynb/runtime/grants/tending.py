"""The calls to providers that no intent prompts: the rest of a refresh, and the word of a revocation."""

from __future__ import annotations

import threading
from contextlib import suppress

from sqlalchemy import select

from polynb.runtime.errors import StoreError
from polynb.runtime.grants.moves import Grant, credentials_of, read_state
from polynb.runtime.grants.refreshing import refresh
from polynb.runtime.grants.revoking import withdraw
from polynb.runtime.grants.tables import grants
from polynb.runtime.kernel import Kernel


def tend(kernel: Kernel, which: list[Grant] | None = None) -> None:
    if (vault := kernel.custody.vault) is None:
        return
    for grant in _due(kernel) if which is None else which:
        with kernel.custody.turn(grant.name):
            if (state := read_state(kernel, grant)) and state["phase"] == "Revoked":
                withdraw(kernel, vault, grant)
            else:
                refresh(kernel, vault, grant, start=False)


def tend_aside(kernel: Kernel) -> None:
    """On a thread of its own, so that a slow provider holds up no other work."""

    def run() -> None:
        try:
            with suppress(StoreError):  # what did not commit is due again
                tend(kernel)
        finally:
            kernel.custody.tending.release()

    if kernel.custody.vault and _due(kernel) and kernel.custody.tending.acquire(blocking=False):
        threading.Thread(target=run, name="polynb-grants", daemon=True).start()


def _due(kernel: Kernel) -> list[Grant]:
    query = select(grants.c.name).where(grants.c.due_at <= kernel.now()).order_by(grants.c.due_at)
    with kernel.store.reading() as connection:
        found = [Grant.named(name) for name in connection.scalars(query)]
    return [grant for grant in found if grant.credential in credentials_of(kernel.build)]
