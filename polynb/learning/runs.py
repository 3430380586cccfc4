"""Reads the instances of a store, with their steps and effects, in the one pass that verifies its journal."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from msgspec import Struct
from sqlalchemy import Connection, bindparam, select

from polynb.model.machines import Effect
from polynb.model.types import State
from polynb.runtime import content, journal, schema
from polynb.runtime.build import Running
from polynb.runtime.events import Body, Event, about_key
from polynb.runtime.journal import Builds, JournalReport
from polynb.runtime.journal.report import counted
from polynb.runtime.models.calls import next_intent
from polynb.runtime.prepared import Prepared
from polynb.runtime.store import Store
from polynb.trust.errors import Refusal

STEPS_A_STRETCH = 1000

_events, _bodies = schema.events.c, schema.bodies.c
_ABOUT = Prepared(
    select(*(_events[name] for name in Event._fields))
    .where(_events.run == bindparam("run"), _events.once.between(bindparam("first"), bindparam("last")))
    .order_by(_events.once)
)


class Emitted(Struct, gc=False):
    """An effect or a decision. `end` is that of its outcome, if it has ended."""

    declared: Effect
    verdict: str | None = None
    end: str | None = None


class Taken(Struct, gc=False):
    """A step as the journal has it, with nothing masked. `running` is its machine in the build that took it."""

    running: Running
    body: Body
    pre: State
    effects: list[Emitted]


class Stretch(NamedTuple):
    """An instance's steps. With `more`, the next stretch continues it, and only the last knows of every gap."""

    instance: str
    machine: str
    steps: list[Taken]
    gapped: bool
    more: bool


class Read(NamedTuple):
    machines: dict[str, Running]  # each in the latest build that an instance of it used
    omitted: dict[str, int]


def read_runs(store: Store, builds: Builds, take: Callable[[Stretch], None]) -> Read:
    """Gives `take` all that is signed. It may still raise Refusal, so nothing taken counts until it returns."""
    reader = _Reader(builds, take)
    report = journal.verify(store, builds, reader)
    _require_sound(report)
    omitted = {"erasedSteps": reader.erased, "runtimeChains": reader.own, "unsignedEvents": report.unsigned}
    return Read({name: running for name, (_, running) in reader.latest.items()}, omitted)


def _require_sound(report: JournalReport) -> None:
    if report.faults:
        first = report.faults[0]
        faults = counted(report.fault_count, "fault")
        raise Refusal(f"the journal does not verify: {first.message}; `poly journal verify` lists {faults}", first.code)
    # A store at work always has some unsigned events, which are left out. Their doubt is the last.
    some_signed = 0 < report.unsigned < report.events
    if doubts := report.doubts[:-1] if some_signed else report.doubts:
        raise Refusal(f"the journal cannot be verified: {doubts[0]}")


class _Reader:
    _connection: Connection
    _running: Running

    def __init__(self, builds: Builds, take: Callable[[Stretch], None]) -> None:
        self._builds, self._take = builds, take
        self.erased = self.own = 0
        self.latest: dict[str, tuple[int, Running]] = {}
        self._erased_bodies: set[str] = set()
        self._run = self._machine = self._certificate = ""
        self._signed, self._gapped = 0, False
        self._state: State = {}
        self._steps: list[Taken] = []
        self._open: dict[str, Emitted] = {}

    def begin(self, connection: Connection) -> None:
        self._connection = connection
        self._erased_bodies = set(connection.scalars(select(_bodies.digest).where(_bodies.content.is_(None))))

    def read(self, event: Event, body: Body, signed: int) -> None:
        if event.seq == 0:
            self._run, self._signed, self._gapped, self._certificate = event.run, signed, False, ""
            self._machine = body["machine"] if body.get("what") == "created" else ""
            self._steps, self._open = [], {}
            self.own += not self._machine
        if not self._machine:
            return
        if event.kind == "step":
            self._step(event, body)
        elif event.kind != "observation":
            self._hear(event.kind, body)
        elif body["what"] in ("created", "upgraded"):
            self._enter(event, body)
            self._state = body["state"]

    def end(self) -> None:
        if self._machine:
            self._take(Stretch(self._run, self._machine, self._steps, self._gapped, False))
        self._machine = ""

    def _enter(self, event: Event, body: Body) -> None:
        self._certificate = body["certificate"]
        self._running = self._builds(self._certificate).build.machines[self._machine]
        if self._machine not in self.latest or event.at > self.latest[self._machine][0]:
            self.latest[self._machine] = event.at, self._running

    def _step(self, event: Event, body: Body) -> None:
        if body["certificate"] != self._certificate:
            self._enter(event, body)
        running, pre, self._state = self._running, self._state, body["state"]
        if self._erased_bodies and not self._erased_bodies.isdisjoint(
            content.digests(running.actions[body["action"]].parameters, body["data"])
        ):
            self.erased += 1
            self._gapped = True
            return
        if len(self._steps) == STEPS_A_STRETCH:
            self._look_ahead()
            self._take(Stretch(self._run, self._machine, self._steps, self._gapped, True))
            self._steps = []
        effects = []
        for intent in body["intents"]:
            if (op := intent["op"]) in ("emit", "decide"):
                effects.append(Emitted(running.declared(op, intent.get("effect") or intent["decision"])))
                self._open[intent["id"]] = effects[-1]
            elif op == "adjudicate":  # a path property counts it too, and it passes no gate
                effects.append(Emitted(Effect(intent["decision"], f"outcome.{intent['decision']}", (), "")))
        self._steps.append(Taken(running, body, pre, effects))

    def _hear(self, kind: str, body: Body) -> None:
        if (emitted := self._open.get(body.get("intent", ""))) is None:
            return
        if kind == "verdict":
            emitted.verdict = body["verdict"]
        elif kind == "decision" and (following := next_intent(body)):
            self._open[following] = self._open.pop(body["intent"])  # the next tier of a route asks the gate again
        elif kind == "outcome":
            self._open.pop(body["intent"]).end = body["end"]

    def _look_ahead(self) -> None:
        """Finds what became of the effects that are still open. The pass verifies those events when it gets there."""
        while self._open:
            intent = next(iter(self._open))
            span = {"run": self._run, "first": about_key(intent, 0), "last": about_key(intent, self._signed)}
            for event in map(Event._make, _ABOUT.all(self._connection, span)):
                self._hear(event.kind, event.read())
            self._open.pop(intent, None)
