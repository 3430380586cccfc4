"""Compares waiting work with the journal before it moves. Its row is only a working copy, which nothing signs."""

from __future__ import annotations

import logging
from typing import NamedTuple

from polynb.model.domains import Input
from polynb.model.types import LARGEST_INTEGER
from polynb.runtime.build import Build
from polynb.runtime.errors import StoreDamaged
from polynb.runtime.events import Body, Event, hash_of, json_text
from polynb.runtime.models.calls import next_tier_id
from polynb.runtime.pending import Intent, Timer
from polynb.runtime.runs import Work, read_step

_VERDICTS = {"allow": "GateAllow", "escalate": "GateEscalate", "deny": "GateDeny"}
_log = logging.getLogger("polynb")


class _Row(NamedTuple):
    name: str

    def damaged(self, fault: str) -> StoreDamaged:
        return StoreDamaged(f"the row of {self.name} does not match the journal: {fault}; `poly replay` says more")

    def read(self, event: Event) -> Body:
        if hash_of(*event[:-1]) != event.hash:
            where = f"event {event.seq} of {event.run!r}"
            raise StoreDamaged(f"{where} does not match its hash; `poly journal verify` says more")
        return event.read()

    def emitted(self, event: Event | None) -> tuple[list[Body], Body]:
        """A step's intents and lineage."""
        if event is None or event.kind != "step":
            raise self.damaged("it names no step")
        body = self.read(event)
        return body["intents"], body["lineage"]

    def require_same(self, **pairs: tuple[object, object]) -> None:
        """The values stay out of the message, as they may be private. As text, `true` is not 1."""
        for name, (stored, journaled) in pairs.items():
            if json_text(stored) != json_text(journaled):
                raise self.damaged(f"its {name.replace('_', ' ')} differs")


def _row_of(intent: Intent) -> _Row:
    return _Row(f"the intent {intent.id!r:.80} in poly_intents")


def require_as_emitted(work: Work, intent: Intent) -> None:
    """Raises StoreDamaged unless a step left this very intent."""
    row = _row_of(intent)
    emitted, lineage = row.emitted(work.event(intent.run, intent.seq))
    written = next((each for each in emitted if _at_tier(each["id"], intent.tier) == intent.id), None)
    if written is None:
        raise row.damaged("its step has no such intent")
    spawns = written["op"] == "spawn"
    row.require_same(
        kind=([intent.op, intent.kind], ["send" if spawns else written["op"], written.get("kind", "send")]),
        name=(intent.name, written.get("effect") or written.get("decision") or written.get("action")),
        payload=(intent.data, written.get("data")),
        receiver=(intent.to, f"{intent.run}/{written['key']}" if spawns else written.get("to")),
        lineage=(intent.lineage, lineage),
    )


def can_be_shown(work: Work, intent: Intent) -> bool:
    """A person must not be asked to approve another payload than the one that would run."""
    try:
        require_as_emitted(work, intent)
    except StoreDamaged as damage:
        _log.error("an escalation is not listed, as %s", damage)
        return False
    return True


def _at_tier(id_: str, tier: int) -> str:
    for _ in range(min(tier, 1000)):  # the number is the row's word, too
        id_ = next_tier_id(id_)
    return id_


def require_intent(build: Build, work: Work, intent: Intent) -> Body | None:
    """Raises StoreDamaged unless the journal also has each move that led here. Gives its latest verdict."""
    require_as_emitted(work, intent)
    row = _row_of(intent)
    if (outbox := build.outboxes.get(intent.attempts)) is None:
        raise row.damaged("its number of attempts differs")
    life, verdict, escalation, starts = outbox.machine.initial, None, None, list[int]()
    for event in work.events_about(intent.run, intent.id):
        body = row.read(event)
        if event.kind == "outcome" or body.get("what") == "dead-letter":
            raise row.damaged("it has ended already")
        moves = _moves(event, body, str(life["phase"]))
        for action in moves:
            life = outbox.step(life, Input(action, {}, None)).post
        starts += [event.at] * ("Start" in moves)
        verdict = body if event.kind == "verdict" else verdict
        escalation = (event.hash if "GateEscalate" in moves else None) if moves else escalation
    row.require_same(
        phase=(intent.phase, life["phase"]),
        approval=(intent.life.get("approved"), life["approved"]),
        count_of_attempts=([intent.life, intent.started, intent.first_start_at], [life, len(starts), _first(starts)]),
        escalation=(intent.escalation, escalation),
        handler=(intent.op == "emit" and intent.needs not in (None, intent.kind), False),
    )
    return verdict


def _first(times: list[int]) -> int | None:
    return times[0] if times else None


def _moves(event: Event, body: Body, phase: str) -> list[str]:
    if event.kind == "verdict":
        return [*["Propose"] * (phase != "Proposed"), _VERDICTS[body["verdict"]]]
    if event.kind == "effect":
        return [body["move"]]
    return ["Approve"] * (body.get("what") == "approval")


def require_timer(work: Work, timer: Timer) -> None:
    """Raises StoreDamaged unless a step armed this very timer."""
    row, run = _Row(f"the timer {timer.key!r:.80} of {timer.run!r:.80} in poly_timers"), work.known(timer.run)
    number = timer.id.removeprefix(f"{run.id}:").partition(":")[0]
    is_step = number.isdecimal() and len(number) < 19 and 0 < int(number) <= run.steps
    step = read_step(work.connection, run, int(number)) if is_step else None
    emitted, lineage = row.emitted(step)
    written = next((each for each in emitted if each["id"] == timer.id and each["op"] == "after"), None)
    if step is None or written is None:
        raise row.damaged("its step has no such timer")
    row.require_same(
        key=(timer.key, written["key"]),
        action=(timer.action, written["action"]),
        data=(timer.data, written["data"]),
        time=(timer.fires_at, min(step.at + written["ms"], LARGEST_INTEGER)),
        lineage=(timer.lineage, lineage),
    )
