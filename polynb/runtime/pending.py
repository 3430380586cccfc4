"""What waits in the store: the intents of the outbox, and timers."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import Literal, NamedTuple

import msgspec
from sqlalchemy import Connection, bindparam, delete, insert, select, update

from polynb.model.types import State
from polynb.runtime import schema
from polynb.runtime.events import Body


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


class Due(NamedTuple):
    """An intent's id, or a timer's instance and key."""

    at: int
    position: int
    needs: str | None
    which: str | tuple[str, str]


_intents, _timers = schema.intents.c, schema.timers.c
_THIS_INTENT = _intents.id == bindparam("which")
_THIS_TIMER = (_timers.run == bindparam("of"), _timers.key == bindparam("which"))
_ADD_INTENT, _ADD_TIMER = insert(schema.intents), insert(schema.timers)
_INTENT = select(_intents.body).where(_THIS_INTENT).with_for_update()
_TIMER = select(_timers.body).where(*_THIS_TIMER).with_for_update()
_SAVE_INTENT = update(schema.intents).where(_THIS_INTENT)
_DROP_INTENT, _DROP_TIMER = delete(schema.intents).where(_THIS_INTENT), delete(schema.timers).where(*_THIS_TIMER)
_DUE = (
    select(_intents.due_at, _intents.position, _intents.needs, _intents.id)
    .where(_intents.due_at <= bindparam("now"))
    .order_by(_intents.due_at, _intents.position)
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
    body = connection.scalar(_INTENT, {"which": id_})
    return read_intent(body) if body else None


def find_escalated(connection: Connection, escalation: str) -> Intent | None:
    body = connection.scalar(select(_intents.body).where(_intents.escalation == escalation).with_for_update())
    return read_intent(body) if body else None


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
    body = connection.scalar(_TIMER, {"of": run, "which": key})
    return read_timer(body) if body else None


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


def put_off(connection: Connection, which: str | tuple[str, str], why: str, now: int, until: int) -> None:
    """Moves due work out of the way of the rest. It reads nothing, as the row may be damaged."""
    if isinstance(which, str):
        statement = update(schema.intents).where(_intents.id == which, _intents.due_at <= now)
    else:
        statement = update(schema.timers).where(_timers.run == which[0], _timers.key == which[1], _timers.due_at <= now)
    connection.execute(statement.values(waits=why, due_at=until))


def release(connection: Connection, now: int) -> None:
    """Makes all that was put off due again."""
    for table in (schema.intents, schema.timers):
        connection.execute(update(table).where(table.c.waits.is_not(None)).values(waits=None, due_at=now))
