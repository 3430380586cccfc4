"""A person's revocation. It commits here first; the provider is told afterwards, and cannot undo it."""

from __future__ import annotations

from sqlalchemy import insert

from polynb.runtime import pending, schema
from polynb.runtime.crashes import Commit
from polynb.runtime.events import json_text
from polynb.runtime.grants.moves import Grant, all_grants, credentials_of, move, note, read_row, save_row
from polynb.runtime.grants.refreshing import LEASE_MS, failure_of
from polynb.runtime.grants.vaults import Vault
from polynb.runtime.kernel import Kernel
from polynb.trust.errors import Refusal
from polynb.trust.records import Record, as_record, signatory

_WAITS_MS = (60_000, 600_000, 3_600_000, 21_600_000)


def revoke(kernel: Kernel, given: object) -> Grant:
    """A record that does not count changes nothing, is audited, and raises Refusal."""
    try:
        return _apply(kernel, as_record(given))
    except Refusal as refusal:
        kernel.audit("revocation", "refused", str(refusal))
        raise


def _apply(kernel: Kernel, record: Record) -> Grant:
    person = signatory(record, "revocation", kernel.rings)
    with kernel.store.reading() as connection:
        kernel.require_newest(connection, only_rings=True)
        known = all_grants(connection)
    grant = next((each for each in known if each.subject(kernel.anchor) == record.subject), None)
    if grant is None:
        raise Refusal("the record is for no grant of this store, or was signed under another anchor")
    if grant.credential not in credentials_of(kernel.build):
        raise Refusal(f"the program no longer has the credential {grant.credential}, so nothing can use this grant")
    with kernel.commit(Commit.APPROVAL) as work:
        if work.known(grant.chain).state["phase"] == "Revoked":
            raise Refusal(f"the grant {grant.name!r} was revoked before, and a revocation counts once")
        move(kernel, work, grant, "Revoke", person=person.name, record=record)
        row = {"kind": record.kind, "subject": record.subject, "record": json_text(record)}
        work.connection.execute(insert(schema.records), row)
        # Due by any clock, since the process that has the vault may be another.
        save_row(work.connection, grant, consent=None, consent_until=None, lease=None, due_at=0)
        pending.release(work.connection, work.now)
    return grant


def withdraw(kernel: Kernel, vault: Vault, grant: Grant) -> None:
    """Tells the provider, if that is due. The tokens are erased once it agrees, or after the last try."""
    with kernel.commit(Commit.RECOVERY) as work:
        row = read_row(work.connection, grant)
        if row.due_at is None or row.due_at > work.now:
            return
        save_row(work.connection, grant, due_at=work.now + LEASE_MS, tries=row.tries + 1)
    slot, why, wait_ms = grant.slot(kernel), None, None
    try:
        vault.revoke(slot)
    except Exception as error:
        failure = failure_of(error)
        why, wait_ms = failure.why, None if failure.final or row.tries >= len(_WAITS_MS) else _WAITS_MS[row.tries]
    if wait_ms is None:
        try:
            vault.erase(slot)
        except Exception as error:
            why, wait_ms = failure_of(error).why, _WAITS_MS[-1]
    with kernel.commit(Commit.RECOVERY) as work:
        save_row(work.connection, grant, due_at=None if wait_ms is None else work.now + wait_ms)
        note(kernel, work, grant, "grant-withdrawal", failure=why, erased=wait_ms is None)
