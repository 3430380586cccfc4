"""Instances, and the transaction in which they and their chains change."""

from __future__ import annotations

from typing import Any, Literal

import msgspec
from sqlalchemy import Connection, bindparam, insert, select, update

from polynb.model.types import LARGEST_INTEGER, State
from polynb.runtime import locks, schema
from polynb.runtime.errors import StoreDamaged
from polynb.runtime.events import FORMAT, Body, Event, Kind, about_key, hash_of, json_text
from polynb.runtime.locks import Of
from polynb.runtime.prepared import Prepared


class Ties(msgspec.Struct, omit_defaults=True, rename="camel"):
    """What the runtime knows of an instance beside its state."""

    parent: str | None = None
    key: str | None = None
    attached: bool = False
    on_complete: str | None = None
    on_parent_terminal: str | None = None
    children: list[str] = []  # the keys of its attached children, in spawn order
    awaits: str | None = None  # the intent that carries its creation action
    answers: dict[str, Body] = {}  # the latest of each decision


class Run(msgspec.Struct):
    """An instance, or with no machine one of the runtime's own chains. `module` is its module's digest."""

    id: str
    machine: str | None
    module: str = ""
    scope: str = ""
    status: Literal["live", "terminal", "poisoned"] = "live"
    state: State = {}
    ties: Ties = msgspec.field(default_factory=Ties)
    steps: int = 0
    accepted: int = 0
    seq: int = -1
    head: str = ""


_runs, _events = schema.runs.c, schema.events.c
_EVENT = select(*(_events[name] for name in Event._fields)).where(_events.run == bindparam("run"))
_EVENT_AT = Prepared(_EVENT.where(_events.seq == bindparam("seq")))
_EVENTS_ABOUT = Prepared(_EVENT.where(_events.once.between(bindparam("low"), bindparam("high"))).order_by(_events.once))
_EVENT_ONCE = Prepared(_EVENT.where(_events.once == bindparam("once")))
_NEXT_STEP = (
    _EVENT.add_columns(_events.step)
    .where(_events.seq >= bindparam("seq"), _events.step.is_not(None))
    .order_by(_events.seq)
    .limit(1)
)
_RUN = select(schema.runs).where(_runs.id == bindparam("id"))
_READ_RUN = Prepared(_RUN)
_CHANGING = ("module", "status", "state", "ties", "steps", "accepted", "seq", "head")
_ADD_RUN = Prepared(insert(schema.runs))
_SAVE_RUN = Prepared(update(schema.runs).where(_runs.id == bindparam("which")), _CHANGING)
_ADD_EVENT = Prepared(insert(schema.events).inline(), (*Event._fields, "step", "once"))
_read_ties, _read_state = msgspec.json.Decoder(Ties).decode, msgspec.json.Decoder(dict[str, Any]).decode


def run_of(row: Any) -> Run:
    id_, machine, module, scope, status, state, ties, *counts = row
    try:
        return Run(id_, machine, module, scope, status, _read_state(state), _read_ties(ties), *counts)
    except (msgspec.DecodeError, TypeError):
        raise damaged_run(id_, "its state or its ties cannot be read") from None


def damaged_run(id_: str, fault: str) -> StoreDamaged:
    return StoreDamaged(f"the row {id_!r:.80} in poly_runs is damaged: {fault}")


def read_run(connection: Connection, id_: str) -> Run | None:
    row = connection.execute(_RUN, {"id": id_}).first()
    return run_of(row) if row else None


def read_step(connection: Connection, run: Run, step: int) -> Event:
    """Step numbers rise along a chain, so halving finds one with no index of its own, which each step would pay for."""
    low, high = step, run.seq
    while low <= high:
        middle = (low + high) // 2
        row = connection.execute(_NEXT_STEP, {"run": run.id, "seq": middle}).first()
        if row and row.step == step:
            return Event(*row[:-1])
        low, high = (row.seq + 1, high) if row and row.step < step else (low, middle - 1)
    raise StoreDamaged(f"the journal has lost step {step} of {run.id!r}; `poly journal verify` says more")


class Work:
    """One transaction. Runs are locked, read once and changed in memory; `flush` writes them with their new events."""

    def __init__(self, connection: Connection, now: int) -> None:
        self.connection, self.now = connection, now
        self.committed, self._locks = False, locks.of(connection)
        self.appended: list[tuple[str, str, Body]] = []  # each event's instance, kind and body
        self._runs: dict[str, Run | None] = {}
        self._new: set[str] = set()
        self._changed: dict[str, Run] = {}
        self._events: list[dict[str, Any]] = []
        self._taken: dict[tuple[str, str], Event | None] = {}

    def run(self, id_: str, *, reading: bool = False) -> Run | None:
        """Others may share a run that is only for `reading`, so it must not be changed."""
        if self._locks:
            self._locks.take((Of.RUN, id_), reading=reading)
        if id_ not in self._runs:
            row = _READ_RUN.first(self.connection, {"id": id_})
            self._runs[id_] = run_of(row) if row else None
        return self._runs[id_]

    def known(self, id_: str, *, reading: bool = False) -> Run:
        if (run := self.run(id_, reading=reading)) is None:
            raise StoreDamaged(f"the store has lost the instance {id_!r}")
        return run

    def glance(self, id_: str) -> Run | None:
        """With no lock, so it suits only what never changes, such as a run's machine."""
        if self._locks and id_ not in self._runs:
            return read_run(self.connection, id_)
        return self._runs[id_] if id_ in self._runs else self.run(id_)

    def add(self, run: Run) -> Run:
        """It is written with its first event."""
        self._runs[run.id] = run
        self._new.add(run.id)
        return run

    def append(self, run: Run, kind: Kind, body: Body, *, step: int | None = None, once: str | None = None) -> Event:
        """Any change to a run goes with an event, so this also marks it to be written."""
        fields = (FORMAT, run.id, run.seq + 1, kind, self.now, json_text(body), run.head or None)
        event = Event(*fields, hash_of(*fields))
        run.seq, run.head = event.seq, event.hash
        self._changed[run.id] = run
        about = about_key(body["intent"], event.seq) if "intent" in body and kind != "step" else None
        self._events.append(event._asdict() | {"step": step, "once": once or about})
        self.appended.append((run.id, kind, body))
        if once:
            self._taken[run.id, once] = event
        return event

    def event(self, run: str, seq: int) -> Event | None:
        self.flush()
        row = _EVENT_AT.first(self.connection, {"run": run, "seq": seq})
        return Event(*row) if row else None

    def events_about(self, run: str, intent: str) -> list[Event]:
        """Those that came after its step, in order."""
        self.flush()
        ends = {"run": run, "low": about_key(intent, 0), "high": about_key(intent, LARGEST_INTEGER)}
        return [Event(*row) for row in _EVENTS_ABOUT.all(self.connection, ends)]

    def instances_read(self) -> list[Run]:
        return [run for run in self._runs.values() if run and run.machine]

    def first_taken(self, run: str, once: str) -> Event | None:
        """The step that had this action id, in this transaction or before it."""
        if (run, once) not in self._taken:
            if self._locks:
                self._locks.take((Of.RUN, run))
            row = _EVENT_ONCE.first(self.connection, {"run": run, "once": once})
            self._taken[run, once] = Event(*row) if row else None
        return self._taken[run, once]

    def flush(self) -> None:
        for run in self._changed.values():
            row = {
                "module": run.module,
                "status": run.status,
                "state": msgspec.json.encode(run.state).decode(),
                "ties": json_text(run.ties),
                "steps": run.steps,
                "accepted": run.accepted,
                "seq": run.seq,
                "head": run.head,
            }
            if run.id in self._new:
                _ADD_RUN.write(self.connection, [row | {"id": run.id, "machine": run.machine, "scope": run.scope}])
                self._new.remove(run.id)
            else:
                _SAVE_RUN.write(self.connection, [row | {"which": run.id}])
        if self._events:
            _ADD_EVENT.write(self.connection, self._events)
        self._changed, self._events = {}, []
