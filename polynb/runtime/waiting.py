"""Says what waits, and why."""

from __future__ import annotations

from typing import Literal, NamedTuple

from polynb.model.types import State
from polynb.runtime import pending
from polynb.runtime.kernel import Kernel
from polynb.runtime.pending import Intent

Why = Literal["due", "timer", "retry", "approval", "handler", "running", "blocked"]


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


def all_escalations(kernel: Kernel) -> list[Escalation]:
    with kernel.store.reading() as connection:
        return [
            Escalation(each.id, each.run, each.kind, each.data, each.reason or "", each.escalation, each.deadline or 0)
            for each in pending.all_intents(connection, escalated=True)
            if each.escalation
        ]


def all_waiting(kernel: Kernel) -> list[Waiting]:
    now = kernel.now()
    with kernel.store.reading() as connection:
        intents, timers = list(pending.all_intents(connection)), list(pending.all_timers(connection))
    found = [Waiting(each.id, each.run, each.kind, *_why(kernel, each, now)) for each in intents]
    for timer in timers:
        why: Why = "blocked" if timer.waits else "timer" if timer.fires_at > now else "due"
        text = timer.waits or f"the timer `{timer.key}` will deliver `{timer.action}`"
        found.append(Waiting(timer.id, timer.run, "timer", why, text, timer.fires_at))
    return found


def _why(kernel: Kernel, intent: Intent, now: int) -> tuple[Why, str, int | None]:
    if intent.waits:
        return "blocked", intent.waits, intent.due_at
    if intent.escalation:
        return "approval", f"{intent.reason} escalated it, so it needs a person's approval", intent.deadline
    if intent.phase == "Running":
        return "running", f"attempt {intent.started} has started, and its lease has not run out", intent.deadline
    if intent.needs and intent.needs not in kernel.performers:
        return "handler", f"nothing is bound to answer {intent.needs!r}", None
    if intent.due_at > now:
        return "retry", f"attempt {intent.started} of {intent.attempts} had no clear end", intent.due_at
    return "due", "it is due, and was not reached", intent.due_at
