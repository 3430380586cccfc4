"""The flow rule at run time: who receives an effect, and which taints they may read. docs/flow.md states it."""

from __future__ import annotations

from typing import NamedTuple

from sqlalchemy import select

from polynb.model import types as t
from polynb.model.declarations import Source
from polynb.model.flow import Classes
from polynb.model.machines import Effect
from polynb.runtime import schema
from polynb.runtime.build import Running
from polynb.runtime.content import EVERYONE, Taint
from polynb.runtime.events import Body
from polynb.runtime.pending import Intent
from polynb.runtime.runs import Work

_PRINCIPAL = t.Opaque("Principal")


class Reader(NamedTuple):
    principal: str | None
    rank: int

    def may_read(self, taint: Taint, classes: Classes) -> bool:
        rank = taint.rank_among(classes)
        sole_owner = taint.owners == (self.principal,) and self.principal != EVERYONE
        return self.rank > rank or (self.rank == rank and not taint.owners) or sole_owner


def rank_named(audience: str | None, classes: Classes) -> int:
    return classes.index(audience) if audience else 0


def recipient(work: Work, intent: Intent, running: Running, effect: Effect, classes: Classes) -> Reader:
    if channel := running.module.expands:
        principal = _of_thread(work, intent.run) if channel.fixes_principal else None
        return Reader(principal, rank_named(channel.audience, classes))
    step, principal = _step(work, intent.run, intent.seq), intent.data[effect.to] if effect.to else None
    claimed = _claimed(running, step, t.Union("Audience", tuple(t.Constructor(each or "") for each in classes)))
    is_claimant = principal is not None and principal == _claimed(running, step, _PRINCIPAL)
    return Reader(
        principal, rank_named(claimed if claimed and (is_claimant or not effect.to) else effect.audience, classes)
    )


def of_memory(source: Source, subject: str | None, classes: Classes) -> list[Reader]:
    """The weakest of those who may read what is remembered, who stand for all."""
    rank = rank_named(source.audience, classes)
    if not source.owned or subject is None:
        return [Reader(None, rank)]
    return [Reader(subject, 0), *[Reader(None, rank + 1)] * (rank + 1 < len(classes))]


def _step(work: Work, run: str, seq: int) -> Body:
    if (event := work.event(run, seq)) is None:
        raise LookupError(f"the journal has lost event {seq} of {run!r}")
    return event.read()


def _claimed(running: Running, step: Body, type_: t.Type) -> str | None:
    """The value of the claims' only field of this type."""
    handler = running.actions[step["action"]].handler
    names = [part.name for part in handler.claims.parts if part.type == type_] if handler and handler.claims else []
    return step["claims"][names[0]] if len(names) == 1 else None


def _of_thread(work: Work, conversation: str) -> str | None:
    """The first message fixes it, and only a message brings claims to a conversation."""
    events, seq = schema.events.c, 0
    steps = select(events.seq).where(events.run == conversation, events.kind == "step").order_by(events.seq).limit(1)
    while seq := work.connection.scalar(steps.where(events.seq > seq)) or 0:
        if claims := _step(work, conversation, seq)["claims"]:
            principal: str | None = claims["principal"]
            return principal
    return None
