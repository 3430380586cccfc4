"""What waits in the store: the intents of the outbox, and timers.

Whoever changes one holds the lock of its instance, but for `put_off` and `release`, which pass over locked rows.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import Any, Literal, NamedTuple

import msgspec
from sqlalchemy import ColumnElement, Connection, Table, bindparam, delete, insert, select, tuple_, update

from polynb.model.types import State
from polynb.runtime import locks, schema
from polynb.runtime.events import Body
from polynb.runtime.locks import Of
from polynb.runtime.prepared import Prepared


class Intent(msgspec.Struct, omit_defaults=True):
    """An effect, a decision or a message. `life` is its state in the outbox machine for `attempts`."""

    id: str
    run: str
    seq: int  # of the step's event
    op: Literal["emit", "decide", "send"]
    kind: str  # "send" for a message
    name: str  # the effect, the decision, or the message's action
    data: State
    lineage: Body
    attempts: int
    life: State
    due_at: int
    to: str | None = None
    receivers: tuple[str, ...] = ()  # the machines that the message is written for
    answers: dict[str, Body] = {}  # those that the instance had at that step
    deadline: int | None = None  # of its lease or its escalation
    lease: str | None = None
    tier: int = 0  # of a routed decision
    cleared: bool = False  # an earlier tier was called, so the gate has allowed the decision as a whole
    reservation: Body | None = None  # what its allow holds of a budget
    started: int = 0  # attempts
    first_start_at: int | None = None
    last_attempt: bool = False  # it has made a write that no key guards
    escalation: str | None = None  # the hash of the verdict that an approval must name
    reason: str | None = None  # of the escalation
    reads: dict[str, int] = {}  # each service that its allow read, and how many steps that had accepted
    needs: str | None = None  # the performer that must be bound before it can move

    @property
    def phase(self) -> str:
        return str(self.life["phase"])


class Timer(msgspec.Struct, omit_defaults=True):
    run: str
    key: str
    id: str  # of this arming
    fires_at: int
    action: str
    data: State
    lineage: Body


Which = str | tuple[str, str]  # an intent's id, or a timer's instance and key


class Due(NamedTuple):
    at: int
    position: int
    needs: str | None
    which: Which


_intents, _timers = schema.intents.c, schema.timers.c
_THIS_INTENT = _intents.id == bindparam("which")
_THIS_TIMER = (_timers.run == bindparam("of"), _timers.key == bindparam("which"))
_ADD_INTENT, _ADD_TIMER = insert(schema.intents), insert(schema.timers)
_INTENT = Prepared(select(_intents.body).where(_THIS_INTENT))
_TIMER = Prepared(select(_timers.body).where(*_THIS_TIMER))
_CLAIM_INTENT = Prepared(select(_intents.run, _intents.due_at).where(_THIS_INTENT).with_for_update(skip_locked=True))
_CLAIM_TIMER = Prepared(select(_timers.run, _timers.due_at).where(*_THIS_TIMER).with_for_update(skip_locked=True))
_SAVE_INTENT = update(schema.intents).where(_THIS_INTENT)
_DROP_INTENT, _DROP_TIMER = delete(schema.intents).where(_THIS_INTENT), delete(schema.timers).where(*_THIS_TIMER)
_DUE = (
    select(_intents.due_at, _intents.position, _intents.needs, _intents.id)
    .where(_intents.due_at <= bindparam("now"))
    .order_by(_intents.needs, _intents.due_at, _intents.position)  # as the index is, or PostgreSQL sorts them all
    .limit(bindparam("most"))
)
_DUE_FREE, _DUE_OF_KIND = _DUE.where(_intents.needs.is_(None)), _DUE.where(_intents.needs == bindparam("kind"))
_DUE_TIMERS = (
    select(_timers.due_at, _timers.run, _timers.key)
    .where(_timers.due_at <= bindparam("now"))
    .order_by(_timers.due_at, _timers.run, _timers.key)
    .limit(bindparam("most"))
)
read_intent, read_timer = msgspec.json.Decoder(Intent).decode, msgspec.json.Decoder(Timer).decode


def _columns(intent: Intent) -> Body:
    body = msgspec.json.encode(intent).decode()
    return {"needs": intent.needs, "escalation": intent.escalation, "due_at": intent.due_at, "body": body}


def add_intent(connection: Connection, intent: Intent) -> None:
    connection.execute(_ADD_INTENT, _columns(intent) | {"id": intent.id, "run": intent.run})


def save_intent(connection: Connection, intent: Intent) -> None:
    connection.execute(_SAVE_INTENT, _columns(intent) | {"which": intent.id, "waits": None})


def drop_intent(connection: Connection, intent: Intent) -> None:
    connection.execute(_DROP_INTENT, {"which": intent.id})


def find_intent(connection: Connection, id_: str) -> Intent | None:
    row = _INTENT.first(connection, {"which": id_})
    return read_intent(row[0]) if row and row[0] else None


def find_escalated(connection: Connection, escalation: str) -> Intent | None:
    """It locks the intent's instance."""
    if (run := connection.scalar(select(_intents.run).where(_intents.escalation == escalation))) is None:
        return None
    locks.take(connection, Of.RUN, run)
    body = connection.scalar(select(_intents.body).where(_intents.escalation == escalation))
    return read_intent(body) if body else None


def claim(connection: Connection, which: Which, now: int | None) -> Literal["claimed", "gone", "held"]:
    """Locks its row and then its instance, unless another transaction holds the row or has moved it past `now`."""
    if (held := locks.of(connection)) is None:
        return "claimed"
    claiming, finding = (_CLAIM_INTENT, _INTENT) if isinstance(which, str) else (_CLAIM_TIMER, _TIMER)
    named = {"which": which} if isinstance(which, str) else {"of": which[0], "which": which[1]}
    if (row := claiming.first(connection, named)) is None:
        return "held" if finding.first(connection, named) else "gone"
    if now is not None and row[1] > now:
        return "gone"
    held.take((Of.RUN, row[0]), wait=False)  # since a step of the instance may be waiting for the row
    return "claimed"


def all_intents(connection: Connection, *, run: str | None = None, escalated: bool = False) -> Iterator[Intent]:
    """In the order in which they were made."""
    query = select(_intents.body).order_by(_intents.position)
    query = query if run is None else query.where(_intents.run == run)
    query = query.where(_intents.escalation.is_not(None)) if escalated else query
    return map(read_intent, connection.scalars(query).all())


def arm(connection: Connection, timer: Timer) -> None:
    """It replaces any timer of the same key."""
    disarm(connection, timer.run, timer.key)
    row = {"run": timer.run, "key": timer.key, "due_at": timer.fires_at, "body": msgspec.json.encode(timer).decode()}
    connection.execute(_ADD_TIMER, row)


def disarm(connection: Connection, run: str, key: str) -> None:
    connection.execute(_DROP_TIMER, {"of": run, "which": key})


def find_timer(connection: Connection, run: str, key: str) -> Timer | None:
    row = _TIMER.first(connection, {"of": run, "which": key})
    return read_timer(row[0]) if row and row[0] else None


def all_timers(connection: Connection, *, run: str | None = None) -> Iterator[Timer]:
    query = select(_timers.body).order_by(_timers.due_at, _timers.run, _timers.key)
    return map(read_timer, connection.scalars(query if run is None else query.where(_timers.run == run)).all())


def due(connection: Connection, now: int, bound: Collection[str], most: int) -> list[Due]:
    """The oldest due work. Only the `bound` kinds are asked for, so what waits for a handler is never scanned."""
    given = {"now": now, "most": most}
    found = [Due(at, 0, None, (run, key)) for at, run, key in connection.execute(_DUE_TIMERS, given)]
    found += map(Due._make, connection.execute(_DUE_FREE, given))
    for kind in bound:
        found += map(Due._make, connection.execute(_DUE_OF_KIND, given | {"kind": kind}))
    return sorted(found, key=lambda each: (each.at, isinstance(each.which, tuple), each.position))[:most]


def put_off(connection: Connection, which: Which, why: str, now: int, until: int) -> None:
    """Moves due work out of the way of the rest. It reads nothing, as the row may be damaged."""
    table = schema.intents if isinstance(which, str) else schema.timers
    this = [_intents.id == which] if isinstance(which, str) else [_timers.run == which[0], _timers.key == which[1]]
    _change_unlocked(connection, table, [*this, table.c.due_at <= now], waits=why, due_at=until)


def release(connection: Connection, now: int) -> None:
    """Makes all that was put off due again."""
    for table in (schema.intents, schema.timers):
        _change_unlocked(connection, table, [table.c.waits.is_not(None)], waits=None, due_at=now)


def _change_unlocked(connection: Connection, table: Table, which: list[ColumnElement[bool]], **values: Any) -> None:
    """A row that is locked is being moved already."""
    free = select(*table.primary_key).where(*which).with_for_update(skip_locked=True).correlate(None)
    connection.execute(update(table).where(tuple_(*table.primary_key).in_(free)).values(values))
