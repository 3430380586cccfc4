"""The intents, messages and timers that wait, each with a name to call it by."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from sqlalchemy import select

from polynb.model.types import State
from polynb.runtime import pending, schema
from polynb.runtime.kernel import Kernel

Sort = Literal["effect", "retrieval", "decision", "message", "timer"]
Gate = Literal["allowed", "escalated", "denied"]


class Pending(NamedTuple):
    """`id` is also an effect's idempotency key. `gate` is None until the gate has heard it, or if it need not."""

    name: str  # "order: refund", and "order: refund (2)" for a second
    sort: Sort
    id: str
    instance: str
    what: str  # the effect, the decision, a message's action or a timer's key
    action: str | None  # what a message or a timer delivers
    data: State
    to: str | None = None
    gate: Gate | None = None
    reason: str | None = None  # of an escalation or a denial, or why it cannot move
    attempt: int = 1  # the next one
    attempts: int = 1
    due: int = 0  # when a timer fires, a retry starts or an escalation times out
    kind: str = "timer"  # an effect's kind, or "send"

    def __repr__(self) -> str:
        return f"<Pending {self.sort} {self.name!r}{f', {self.gate}' if self.gate else ''}>"


def listed(kernel: Kernel, denials: Mapping[str, str]) -> list[Pending]:
    """Intents and messages in the order of their making, then timers by their time."""
    seen, found = Counter[str](), []
    for each in _unnamed(kernel, denials):
        seen[name := f"{each.instance}: {each.what}"] += 1
        found.append(each._replace(name=name if seen[name] == 1 else f"{name} ({seen[name]})"))
    return found


def _unnamed(kernel: Kernel, denials: Mapping[str, str]) -> Iterator[Pending]:
    intents, runs = schema.intents.c, schema.runs.c
    query = select(intents.body, intents.waits, runs.machine).join(schema.runs, runs.id == intents.run)
    with kernel.store.reading() as connection:
        rows, timers = connection.execute(query.order_by(intents.position)).all(), pending.all_timers(connection)
    for body, waits, machine in rows:
        intent = pending.read_intent(body)
        sort: Sort = "message" if intent.op == "send" else "decision" if intent.op == "decide" else "effect"
        if sort == "effect" and kernel.build.machines[machine].machine.effect(intent.name).retrieves:
            sort = "retrieval"
        gate: Gate | None = "escalated" if intent.escalation else "allowed" if intent.phase == "Allowed" else None
        gate, reason = ("denied", denials[intent.id]) if intent.id in denials else (gate, None)
        reason = reason or waits or (intent.reason if intent.escalation else None)
        what = (intent.id, intent.run, intent.name, intent.name if sort == "message" else None, intent.data, intent.to)
        yield Pending("", sort, *what, gate, reason, intent.started + 1, intent.attempts, intent.due_at, intent.kind)
    for timer in timers:
        yield Pending("", "timer", timer.id, timer.run, timer.key, timer.action, timer.data, due=timer.fires_at)
