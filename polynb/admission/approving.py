"""Approves an escalation from outside the running process, through the approvals folder."""

from __future__ import annotations

from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from polynb.runtime.errors import StoreError
from polynb.runtime.store import Store
from polynb.runtime.waiting import Escalation, all_escalations
from polynb.trust.addresses import address_of
from polynb.trust.errors import Refusal
from polynb.trust.files import file_stem, json_bytes, replace_file
from polynb.trust.home import Folder
from polynb.trust.keyrings import require_anchor
from polynb.trust.manifest import MANIFEST, Manifest
from polynb.trust.people import sign_approval
from polynb.trust.records import Record


class Approved(NamedTuple):
    escalation: Escalation
    record: Record
    file: Path


def bare(id_: str) -> str:
    return id_.removeprefix("sha256:")


def waiting(manifest: Manifest, db: str | None = None) -> list[Escalation]:
    """Oldest first. `db` is a store's address or a SQLite file. The store is only read."""
    address = db or manifest.run.store or "memory"
    if address in ("memory", "sqlite::memory:"):
        raise Refusal(f"{MANIFEST} has no `run.store` that outlives its process; name a store with --db")
    try:
        with closing(Store(address_of(address), read_only=True)) as store:
            return all_escalations(store)
    except StoreError as failure:
        raise Refusal(str(failure)) from failure


def approval_file(manifest: Manifest, escalation: Escalation) -> Path | None:
    folder = manifest.run.approvals
    return folder / f"{file_stem(bare(escalation.subject))}.json" if folder else None


def approve(
    manifest: Manifest, prefix: str, *, db: str | None = None, by: str | None = None, key: Folder | None = None
) -> Approved:
    """`prefix` starts the id of one escalated intent. The runtime takes the record when it next does its work."""
    escalation = _chosen(prefix, waiting(manifest, db))
    if (file := approval_file(manifest, escalation)) is None:
        raise Refusal(f"{MANIFEST} has no `run.approvals`, the folder where the runtime looks for approvals")
    require_anchor(manifest)
    record = sign_approval(manifest, escalation.subject, by=by, key=key)
    replace_file(file, json_bytes(record))
    return Approved(escalation, record, file)


def _chosen(prefix: str, escalations: list[Escalation]) -> Escalation:
    start = bare(prefix.lower())
    matches = [each for each in escalations if start and bare(each.intent).startswith(start)]
    if len(matches) == 1:
        return matches[0]
    cause = f"{len(matches)} intents that wait have" if matches else "no intent that waits for approval has"
    raise Refusal(f"{cause} an id that starts with {prefix!r:.80}; `poly approve` lists what waits")
