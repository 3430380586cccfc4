"""The instances and pending work of one moment of a journal, as far as replay has read it."""

from __future__ import annotations

from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select

from polynb.model.types import State
from polynb.runtime import schema
from polynb.runtime.build import Build, Running
from polynb.runtime.events import Body, json_text
from polynb.runtime.journal.builds import Builds
from polynb.runtime.outcomes import End
from polynb.runtime.runs import Run, Work, read_run

_events = schema.events.c
_BEGAN = select(_events.position).where(_events.run == bindparam("run"), _events.seq == 0)
_LONGEST_SHOWN = 200


class Divergence(Exception):
    """The message says what the journal or the store has, and what replay gives."""


def difference(what: str, recorded: object, replayed: object, holder: str = "the journal") -> str | None:
    """Of two dicts with the same keys, it names the first entry that differs."""
    if json_text(recorded) == json_text(replayed):  # as text, since to Python `true` equals 1
        return None
    if isinstance(recorded, dict) and isinstance(replayed, dict) and recorded.keys() == replayed.keys():
        inner = (difference(f"{what}.{key}", recorded[key], replayed[key], holder) for key in replayed)
        return next(filter(None, inner))
    had, given = (json_text(each)[:_LONGEST_SHOWN] for each in (recorded, replayed))
    return f"{what}: {holder} has {had}, and replay gives {given}"


def same(what: str, recorded: object, replayed: object, holder: str = "the journal") -> None:
    if found := difference(what, recorded, replayed, holder):
        raise Divergence(found)


class Owed(NamedTuple):
    """An intent or a timer that has not ended. `intent` is as its step's event has it."""

    run: str
    seq: int
    intent: Body
    lineage: Body
    answers: dict[str, Body]
    to: str | None = None
    allowed: bool = False
    approved: bool = False
    end: End | None = None
    started: bool = False
    tier: int = 0
    cleared: bool = False
    passed_on: bool = False  # to the next tier, so no step follows its end


class Past(Work):
    """It stands in for a transaction, so that the kernel's own code can read it. It writes nothing.

    An instance is held only until its last event: from then on it is as the store has it, which replay has confirmed.
    """

    def __init__(self, connection: Connection, builds: Builds) -> None:
        super().__init__(connection, 0)
        self.builds, self.position = builds, 0
        self.open: dict[str, Run] = {}
        self.intents: dict[str, Owed] = {}
        self.timers: dict[str, dict[str, Owed]] = {}  # by instance and key
        self.services: dict[str, list[str]] = {}  # the first two instances of each

    def run(self, id_: str, *, reading: bool = False) -> Run | None:
        if id_ in self.open:
            return self.open[id_]
        began = self.connection.scalar(_BEGAN, {"run": id_})
        return read_run(self.connection, id_) if began is not None and began < self.position else None

    def running(self, run: Run, body: Body) -> tuple[Build, Running]:
        """By the certificate that an event names."""
        build = self.builds(body["certificate"]).build
        if (running := build.of(run)) is None:
            raise Divergence(f"the event's build does not have the {run.machine} that the instance was made under")
        return build, running

    def disarm(self, run: str, key: str) -> Owed | None:
        owed = self.timers.get(run, {}).pop(key, None)
        if owed and not self.timers[run]:
            del self.timers[run]
        return owed

    def owed(self, run: Run, intent: str) -> Owed:
        owed = self.intents.get(intent)
        if owed is None or owed.run != run.id:
            raise Divergence(f"no step of this instance left the intent {intent!r:.80} waiting")
        return owed


def carried_state(running: Running, state: State) -> State:
    """The state under another version of its machine: new fields start at their initial values."""
    return {name: state.get(name, initial) for name, initial in running.machine.initial.items()}
