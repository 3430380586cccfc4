"""The answers of models that a journal records."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any

from msgspec import Struct
from sqlalchemy import select

from polynb.learning.verdicts import Word
from polynb.runtime import schema
from polynb.runtime.events import Event, hash_of
from polynb.runtime.store import Store
from polynb.trust.errors import Refusal
from polynb.trust.home import Folder

_events, _heads = schema.events.c, schema.heads.c
_WANTED = (
    select(*(_events[name] for name in Event._fields))
    .where((_events.kind == "decision") | (_events.seq == 0))
    .where(_heads.run == _events.run, _events.seq <= _heads.seq)
    .order_by(_events.position)
)


class Answer(Struct, frozen=True):
    """`event` is the hash of its event. `raw` and `conf` are in thousandths, before and after calibration."""

    event: str
    instance: str
    decision: str  # module.Machine.name
    model: str
    inputs: Any  # the digests of the bodies that it was asked about
    answer: Any
    raw: int
    conf: int
    verdict: Word | None = None


def read_answers(address: Folder) -> Iterator[Answer]:
    """The signed ones of a verified store, oldest first. Failures and records have no one confidence to judge."""
    machines: dict[str, str] = {}
    with closing(Store(address, read_only=True)) as store, store.reading() as connection:
        for event in (Event(*row) for row in connection.execute(_WANTED)):
            if hash_of(*event[:-1]) != event.hash:
                raise Refusal(f"event {event.seq} of {event.run!r} changed while the journal was being read")
            body = event.read()
            if event.kind != "decision":
                machines[event.run] = body.get("machine", "")
            elif "answer" in body and isinstance(raw := body["raw"]["top"], int):
                decision, model = f"{machines[event.run]}.{body['decision']}", body["model"]["id"]
                yield Answer(event.hash, event.run, decision, model, body["inputs"], body["answer"], raw, body["conf"])


def answer_at(answers: Sequence[Answer], start: str) -> Answer:
    whole = "sha256:" + (bare := start.strip().lower().removeprefix("sha256:"))
    found = [each for each in answers if bare and each.event.startswith(whole)]
    if len(found) == 1:
        return found[0]
    cause = f"{len(found):,} recorded answers have" if found else "no recorded answer has"
    raise Refusal(f"{cause} an event id that starts with {start!r:.80}; `poly verdict` lists them")


def answers_to(answers: Sequence[Answer], decision: str | None, model: str | None) -> list[Answer]:
    """A decision is named in full, or by its last parts."""
    found = [
        each
        for each in answers
        if (decision is None or f".{each.decision}".endswith(f".{decision}")) and model in (None, each.model)
    ]
    if answers and not found:
        known = ", ".join(sorted({f"{each.decision} by {each.model}" for each in answers}))
        asked = " ".join(f"{word} {name!r:.80}" for word, name in (("to", decision), ("by", model)) if name is not None)
        raise Refusal(f"the store has no answer {asked}; it has answers to {known}")
    return found
