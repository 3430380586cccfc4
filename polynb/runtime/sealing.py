"""Signs the head of each chain, and a checkpoint over all the heads, so that a dropped chain shows."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from sqlalchemy import Connection, bindparam, delete, func, insert, literal_column, or_, select, update

from polynb.diagnostics import Code
from polynb.runtime import schema
from polynb.runtime.events import FORMAT, Event, hash_of, json_text
from polynb.runtime.prepared import Prepared
from polynb.runtime.store import Store
from polynb.trust.digests import digest_of_bytes
from polynb.trust.errors import Refusal
from polynb.trust.keys import Signer, verifies

_runs, _heads, _events = schema.runs.c, schema.heads.c, schema.events.c
_ADD_HEAD = Prepared(insert(schema.heads))
_MOVE_HEAD = Prepared(update(schema.heads).where(_heads.run == bindparam("which")), ("seq", "hash", "key_id", "sig"))
_LATER = Prepared(
    select(*(_events[name] for name in Event._fields))
    .where(_events.run == bindparam("run"), _events.seq > bindparam("seq"))
    .order_by(_events.seq)
    .limit(bindparam("most"))
    .offset(literal_column("0"))
)
_PAGE = 1000
_ADOPTED = "adopted"
_EVENT_FORMS = [(int, str, int, str, int, str, prev, str) for prev in (str, type(None))]


def head_digest(store_id: str, run: str, seq: int, hash_: str) -> str:
    return digest_of_bytes(json_text({"store": store_id, "run": run, "seq": seq, "hash": hash_}).encode())


def checkpoint_digest(store_id: str, number: int, chains: int, root: str, adopted: str | None) -> str:
    covered = {"store": store_id, "number": number, "chains": chains, "root": root, "adopted": adopted}
    return digest_of_bytes(json_text(covered).encode())


def adopted(connection: Connection) -> str | None:
    """How many events the first checkpoint found, if it found any. Each later one covers this, so it cannot be lost."""
    settings = schema.settings.c
    count: str | None = connection.scalar(select(settings.value).where(settings.name == _ADOPTED))
    return count


def merkle_root(leaves: Iterable[str]) -> str:
    """The tree of RFC 6962, over the heads' digests in sorted order, which no database's collation can change."""
    level = [hashlib.sha256(b"\0" + leaf.encode()).digest() for leaf in sorted(leaves)] or [hashlib.sha256().digest()]
    while len(level) > 1:
        pairs = (level[at : at + 2] for at in range(0, len(level), 2))
        level = [hashlib.sha256(b"\1" + b"".join(pair)).digest() if len(pair) == 2 else pair[0] for pair in pairs]
    return "sha256:" + level[0].hex()


def begin(store: Store, signer: Signer) -> None:
    """Signs a store before its first event, so that a journal stripped of its signatures cannot pass for a new one."""
    with store.reading() as connection:
        signed = connection.execute(select(schema.checkpoints)).first() is not None
    if not signed:
        seal(store, signer)


def seal(
    store: Store, signer: Signer, earlier_keys: Mapping[str, Ed25519PublicKey] = {}, *, brief: bool = False
) -> None:
    """Raises Refusal, and signs nothing, unless what is new continues what was signed before."""
    keys = {**earlier_keys, signer.key_id: signer.key.public_key()}
    with store.signing(brief=brief) as connection:
        unsigned = select(_runs.id, _runs.head).outerjoin(schema.heads, _heads.run == _runs.id)
        moved = connection.execute(unsigned.where(or_(_heads.seq.is_(None), _heads.seq != _runs.seq))).all()
        last = connection.execute(select(schema.checkpoints)).first()
        if last is not None and not moved:
            return
        heads = {
            run: (seq, hash_) for run, seq, hash_ in connection.execute(select(_heads.run, _heads.seq, _heads.hash))
        }
        leaves = {run: head_digest(store.id, run, *head) for run, head in heads.items()}
        _require_checkpoint(store, last, leaves, keys, adopted(connection))
        if last is None and moved and store.lasting:  # nobody else can have reached a store in memory
            _adopt(connection)
        for run, head in moved:
            seq = _follow(connection, store.id, run, heads.get(run, (-1, None)), head)
            leaves[run] = head_digest(store.id, run, seq, head)
            signed = {"key_id": signer.key_id, "sig": signer.sign("head", leaves[run])}
            saving = _MOVE_HEAD if run in heads else _ADD_HEAD
            saving.write(connection, [{"which": run, "run": run, "seq": seq, "hash": head, **signed}])
        number, root = last.number + 1 if last else 1, merkle_root(leaves.values())
        covered = checkpoint_digest(store.id, number, len(leaves), root, adopted(connection))
        signature = signer.sign("checkpoint", covered)
        connection.execute(delete(schema.checkpoints))
        row = {"number": number, "chains": len(leaves), "root": root, "key_id": signer.key_id, "sig": signature}
        connection.execute(insert(schema.checkpoints), row)


def _broken(fault: str) -> Refusal:
    return Refusal(f"the journal was not signed, as {fault}; `poly journal verify` says more", Code.LEDGER_BROKEN)


def _adopt(connection: Connection) -> None:
    count = connection.scalar(select(func.count()).select_from(schema.events))
    connection.execute(delete(schema.settings).where(schema.settings.c.name == _ADOPTED))
    connection.execute(insert(schema.settings), {"name": _ADOPTED, "value": str(count)})


def _require_checkpoint(
    store: Store, last: Any, leaves: dict[str, str], keys: Mapping[str, Ed25519PublicKey], found: str | None
) -> None:
    if last is None:
        if leaves:
            raise _broken("it has signed heads and no checkpoint")
    elif last.key_id not in keys:
        raise _broken(f"its checkpoint was signed by {last.key_id!r}, which is not a trusted key")
    else:
        root = merkle_root(leaves.values())
        covered = checkpoint_digest(store.id, last.number, len(leaves), root, found)
        genuine = isinstance(last.sig, str) and verifies(keys[last.key_id], "checkpoint", covered, last.sig)
        if not genuine or (last.chains, last.root) != (len(leaves), root):
            raise _broken("its heads are not those of its checkpoint")


def _follow(connection: Connection, store_id: str, run: str, signed: tuple[int, str | None], head: str) -> int:
    """The `seq` of the head, once each link from the signed one to it has been tested."""
    seq, hash_ = signed
    while True:
        rows = _LATER.all(connection, {"run": run, "seq": seq, "most": _PAGE})
        for event in map(Event._make, rows):
            if fault := broken_link(event, seq, hash_, store_id):
                raise _broken(f"event {seq + 1} of {run!r} {fault}")
            seq, hash_ = event.seq, event.hash
        if len(rows) < _PAGE:
            break
    if hash_ != head:
        raise _broken(f"the chain of {run!r} does not end where it should")
    return seq


def broken_link(event: Event, last_seq: int, last_hash: str | None, store_id: str) -> str | None:
    """Why `event` is not the one after `last_seq`, in words that follow "event N"."""
    if tuple(map(type, event)) not in _EVENT_FORMS:
        return "is not of an event's form"
    try:
        if event.seq != last_seq + 1:
            return f"is missing: the next that the chain has is numbered {event.seq}"
        if hash_of(*event[:-1]) != event.hash:
            return "does not match its hash, so it was changed or moved"
        if event.v != FORMAT:
            return f"has journal format {event.v}, and this polynb reads format {FORMAT}"
        if event.prev != last_hash:
            return "does not link to the event before it"
        if event.seq == 0 and event.read().get("store") != store_id:
            return "was written in another store"
    except (msgspec.MsgspecError, RecursionError):
        return "is not of an event's form"
    return None
