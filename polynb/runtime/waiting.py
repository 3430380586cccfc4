"""Says what waits, and why."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

import msgspec
from sqlalchemy import Row, func, select

from polynb.model.types import State
from polynb.runtime import pending, schema, stalls, vouching
from polynb.runtime.kernel import Kernel
from polynb.runtime.models.calls import provider_in
from polynb.runtime.pending import Intent
from polynb.runtime.runs import Work
from polynb.runtime.store import Store

Why = Literal["due", "timer", "retry", "approval", "handler", "running", "blocked"]
_CONNECTING = {"source": "connect_source", "channel": "connect_channel"}
_DAMAGED = "its row in {} is damaged; `poly replay` says more"


class Waiting(NamedTuple):
    """An intent or a timer. `until` is when it next moves by itself, in milliseconds since 1970."""

    id: str
    instance: str
    kind: str  # an effect's kind, "send" or "timer"
    why: Why
    text: str
    until: int | None = None


class Escalation(NamedTuple):
    """An `approval` record whose subject is `subject` lifts it, until `deadline`."""

    intent: str
    instance: str
    kind: str
    payload: State
    reason: str
    subject: str
    deadline: int


class Backlog(NamedTuple):
    """`queue_age_ms` is the age of the oldest intent. `timer_lag_ms` is the longest that a timer is overdue."""

    intents: int
    timers: int
    queue_age_ms: int
    timer_lag_ms: int


def backlog(kernel: Kernel) -> Backlog:
    now, timers = kernel.now(), schema.timers.c
    with kernel.store.reading() as connection:
        counts = [connection.scalar(select(func.count()).select_from(each)) for each in (schema.intents, schema.timers)]
        made = now
        if body := connection.scalar(select(schema.intents.c.body).order_by(schema.intents.c.position).limit(1)):
            oldest = pending.read_intent(body)
            made = step.at if (step := Work(connection, now).event(oldest.run, oldest.seq)) else now
        times = [connection.scalar(select(func.min(timers.due_at)))]
        put_off = connection.scalars(select(timers.body).where(timers.waits.is_not(None)))
        times += [pending.read_timer(each).fires_at for each in put_off]
    lag = max(now - at if at is not None else 0 for at in times)
    return Backlog(counts[0] or 0, counts[1] or 0, max(now - made, 0), max(lag, 0))


def all_escalations(store: Store) -> list[Escalation]:
    with store.reading() as connection:
        return [
            Escalation(each.id, each.run, each.kind, each.data, each.reason or "", each.escalation, each.deadline or 0)
            for each in pending.all_intents(connection, escalated=True)
            if each.escalation and vouching.can_be_shown(Work(connection, 0), each)
        ]


def all_waiting(kernel: Kernel) -> list[Waiting]:
    now, timers = kernel.now(), schema.timers.c
    with kernel.store.reading() as connection:
        intents = connection.execute(select(schema.intents).order_by(schema.intents.c.position)).all()
        armed = connection.execute(select(schema.timers).order_by(timers.due_at, timers.run, timers.key)).all()
    listed = [*(_of_intent(kernel, row, now) for row in intents), *(_of_timer(row, now) for row in armed)]
    return stalls.marked(kernel, listed)


def _of_intent(kernel: Kernel, row: Row[Any], now: int) -> Waiting:
    try:
        intent = pending.read_intent(row.body)
    except msgspec.DecodeError:
        return Waiting(row.id, row.run, row.needs or "", "blocked", _DAMAGED.format(schema.intents.name))
    if row.waits:
        return Waiting(intent.id, intent.run, intent.kind, "blocked", row.waits, row.due_at)
    return Waiting(intent.id, intent.run, intent.kind, *_why(kernel, intent, now))


def _of_timer(row: Row[Any], now: int) -> Waiting:
    try:
        timer = pending.read_timer(row.body)
    except msgspec.DecodeError:
        return Waiting(row.key, row.run, "timer", "blocked", _DAMAGED.format(schema.timers.name))
    why: Why = "blocked" if row.waits else "timer" if timer.fires_at > now else "due"
    text = row.waits or f"the timer `{timer.key}` will deliver `{timer.action}`"
    return Waiting(timer.id, timer.run, "timer", why, text, row.due_at)


def _why(kernel: Kernel, intent: Intent, now: int) -> tuple[Why, str, int | None]:
    if intent.escalation:
        return "approval", f"{intent.reason} escalated it, so it needs a person's approval", intent.deadline
    if intent.phase == "Running":
        return "running", f"attempt {intent.started} has started, and its lease has not run out", intent.deadline
    if intent.needs and intent.needs not in kernel.performers:
        if (provider := provider_in(intent.needs)) is not None:
            return "handler", f"no provider is bound to the name {provider!r}", None
        call = _CONNECTING.get(intent.needs.partition(".")[0])
        return (
            "handler",
            f"nothing is bound to answer {intent.needs!r}" + (f"; `{call}` binds it" if call else ""),
            None,
        )
    if intent.due_at > now:
        return "retry", f"attempt {intent.started} of {intent.attempts} had no clear end", intent.due_at
    return "due", "it is due, and was not reached", intent.due_at
