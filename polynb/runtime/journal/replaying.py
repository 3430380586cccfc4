"""Reads a journal in the order of its commits, works each event out again, and compares the end with the store."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import msgspec
from sqlalchemy import exists, select

from polynb.diagnostics import Code
from polynb.runtime import pending, schema
from polynb.runtime.channels.ingress import INGRESS
from polynb.runtime.damage import damaged_rows
from polynb.runtime.errors import StoreDamaged
from polynb.runtime.events import Body, Event
from polynb.runtime.journal import granting
from polynb.runtime.journal.builds import Builds
from polynb.runtime.journal.gating import Gating
from polynb.runtime.journal.past import Divergence, Past, same
from polynb.runtime.journal.reading import MALFORMED, Row, naming_unreadable, rows
from polynb.runtime.journal.report import JournalReport, Tally
from polynb.runtime.journal.spending import Spending
from polynb.runtime.journal.stepping import Stepping, name_of
from polynb.runtime.models.budgets import all_accounts
from polynb.runtime.outcomes import outcome_for
from polynb.runtime.runs import Run, read_run
from polynb.runtime.sealing import broken_link
from polynb.runtime.store import Store
from polynb.trust.errors import Refusal

_STORE = "the store"


def replay(store: Store, builds: Builds) -> JournalReport:
    """It reads the store as of one moment. It holds the work that waits, and each instance until its last event."""
    tally, last = Tally("replay"), list[Event]()
    with store.reading() as connection, naming_unreadable(tally, last):
        replaying = _Replaying(Past(connection, builds), store.id, tally)
        with rows(connection, schema.events.c.position) as found:
            for row in found:
                last[:] = [row.event]
                replaying.read(row)
        replaying.compare_the_rest()
    return tally.report()


class _Replaying:
    def __init__(self, past: Past, store_id: str, tally: Tally) -> None:
        self._past, self._store_id, self._tally = past, store_id, tally
        self._stepping, self._gating = Stepping(past, store_id, tally), Gating(past)
        self._spending = Spending(past)
        self._stored: dict[str, Run | None] = {}  # each open instance, as the store has it now
        self._certificates: dict[str, str] = {}  # the latest that each open chain names
        self._read_out: list[tuple[Run, Run]] = []
        self._ended: dict[str, str] = {}  # by instance: the intent whose outcome step may come next
        self._told: set[object] = set()  # one fault is told for each chain, since the rest may only follow from it
        self._refused: set[str] = set()

    @contextmanager
    def _telling(self, run: object, seq: object = None, step: object = None) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            if str(refusal) not in self._refused:
                self._refused.add(str(refusal))
                self._tally.broken(run, f"its build is not trusted: {refusal.message}", seq)
            self._told.add(run)
        except (Divergence, *MALFORMED) as error:
            message = (
                str(error)
                if isinstance(error, Divergence | StoreDamaged)
                else "it is not of a form that this build can read"
            )
            if run not in self._told:
                self._tally.fault(Code.SPEC_DIVERGENCE, run, message, seq, step)
            self._told.add(run)

    def read(self, row: Row) -> None:
        event, past = row.event, self._past
        past.position, past.now = row.position, event.at
        self._tally.counts["events"] += 1
        run = past.open.get(event.run)
        seq, head = (run.seq, run.head) if run else (-1, None)
        fault = broken_link(event, seq, head, self._store_id) if event.run not in self._told else None
        with self._telling(event.run, event.seq, row.step or None):
            if run is None and event.seq == 0:
                self._begin(event)
            elif run is not None:
                self._apply(run, event, event.read())
        if fault:
            self._tally.broken(event.run, f"the event {fault}", seq + 1)
            self._told.add(event.run)
        if run := past.open.get(event.run):
            run.seq, run.head = event.seq, event.hash
            if (stored := self._stored.get(run.id)) and stored.seq == run.seq:
                self._read_out.append((run, stored))
        if not self._stepping.unborn:  # a child's birth changes its parent's ties, after the parent's event
            self._close_those_read_out()

    def _close_those_read_out(self) -> None:
        while self._read_out:
            self._close(*self._read_out.pop())

    def _begin(self, event: Event) -> None:
        self._tally.counts["chains"] += 1
        try:
            if (body := event.read()).get("what") == "grant":
                granting.begun(self._past, event, body)
            elif (event.run, body.get("what")) == (INGRESS, "opened"):
                self._past.open[INGRESS], self._certificates[INGRESS] = Run(INGRESS, None), body["certificate"]
            else:
                self._stepping.created(event, body)
        finally:
            self._stored[event.run] = read_run(self._past.connection, event.run)

    def _apply(self, run: Run, event: Event, body: Body) -> None:
        past, ended = self._past, self._ended.pop(run.id, None)
        self._certificates[run.id] = body.get("certificate") or self._certificates[run.id]
        if ended and body.get("actionId") != ended:
            with self._telling(run.id, event.seq):
                self._end_without_a_step(run, ended)
        match event.kind, body.get("what"):
            case "step", _:
                self._tally.counts["steps"] += 1
                self._stepping.step(run, event, body)
            case "verdict", _:
                self._tally.counts["verdicts"] += 1
                try:
                    self._gating.verdict(run, body)
                finally:
                    self._spending.verdict(run, body)
            case "effect", _:
                if not past.owed(run, body["intent"]).allowed:
                    raise Divergence("the intent has an attempt, and the gate had not allowed it")
                self._spending.moved(run, body)
            case "decision", _:
                self._spending.decision(run, body)
            case "observation", "reserved":
                self._spending.reserved(body)
            case "observation", "released" | "charged":
                self._spending.ended(body)
            case "outcome", _:
                self._outcome(run, body)
            case "closure", _:
                same("how it ended", body["why"], run.status)
            case "observation", "approval":
                past.intents[body["intent"]] = past.owed(run, body["intent"])._replace(approved=True)
            case "observation", "dead-letter":
                past.owed(run, body["intent"])
                del past.intents[body["intent"]]
            case "observation", "grant-move":
                granting.moved(past, run, body)
            case "observation", "upgraded":
                self._stepping.upgraded(run, body)

    def _outcome(self, run: Run, body: Body) -> None:
        owed = self._past.owed(run, body["intent"])
        if owed.passed_on:
            del self._past.intents[body["intent"]]
            return
        self._past.intents[body["intent"]] = owed._replace(end=body["end"])
        self._ended[run.id] = body["intent"]
        if body["end"] == "ok" and not owed.allowed:
            raise Divergence("the intent ended `ok`, and the gate had not allowed it")

    def _end_without_a_step(self, run: Run, id_: str) -> None:
        owed = self._past.intents.pop(id_)
        if owed.end and owed.intent["op"] in ("emit", "decide"):
            _, running = self._past.running(run, {"certificate": self._certificates[run.id]})
            effect = running.declared(owed.intent["op"], name_of(owed.intent))
            if outcome := outcome_for(effect, owed.end):
                raise Divergence(f"`{effect.name}` ended `{owed.end}`, and its outcome `{outcome.action}` took no step")

    def _close(self, run: Run, stored: Run) -> None:
        for held in (self._past.open, self._stored):
            held.pop(run.id, None)
        run.ties.awaits = stored.ties.awaits
        with self._telling(run.id):
            if ended := self._ended.pop(run.id, None):
                self._end_without_a_step(run, ended)
            for name in run.__struct_fields__:
                now, replayed = (msgspec.to_builtins(getattr(each, name)) for each in (stored, run))
                same(name, now, replayed, _STORE)
        self._certificates.pop(run.id, None)

    def compare_the_rest(self) -> None:
        past, runs = self._past, schema.runs.c
        self._close_those_read_out()
        lost: dict[str, Iterable[str]] = {
            "the store's instance does not end where its chain does": past.open,
            "a cascade leads to a step that its chain lacks": self._stepping.cascading,
            "a step spawns it, and it has no chain": self._stepping.unborn,
            "the store has this instance, and it has no chain": past.connection.scalars(
                select(runs.id).where(~exists().where(schema.events.c.run == runs.id))
            ).all(),
        }
        for message, ids in lost.items():
            for id_ in ids:
                with self._telling(id_):
                    raise Divergence(message)
        for run, fault in damaged_rows(past.connection):
            self._tally.fault(Code.SPEC_DIVERGENCE, run, fault, None, None)
            self._told.add(None)
        with self._telling(None):
            self._compare_pending()
            gates = past.connection.execute(select(schema.gates))
            stored = {row.scope: (row.number, msgspec.json.decode(row.trackers)) for row in gates}
            same("each scope's number and trackers", stored, self._gating.scopes, _STORE)
            accounts, replayed = all_accounts(past.connection), self._spending.accounts
            for account in sorted({*accounts, *replayed}):
                balances = (each[account]._asdict() if account in each else None for each in (accounts, replayed))
                same(f"the account {' '.join(filter(None, account))}", next(balances), next(balances), _STORE)

    def _compare_pending(self) -> None:
        past = self._past
        owed = past.intents | {each.intent["id"]: each for timers in past.timers.values() for each in timers.values()}
        stored: list[tuple[pending.Intent | pending.Timer, str, str | None]]
        stored = [(each, each.name, each.to) for each in pending.all_intents(past.connection)]
        stored += [(each, each.action, None) for each in pending.all_timers(past.connection)]
        for waiting, name, to in stored:
            with self._telling(waiting.run):
                if (found := owed.pop(waiting.id, None)) is None:
                    raise Divergence(f"`{name}` waits in the store as {waiting.id!r:.80}, and no step left it waiting")
                replayed = [found.run, name_of(found.intent), found.intent["data"], found.to, found.lineage]
                same(f"the waiting `{name}`", [waiting.run, name, waiting.data, to, waiting.lineage], replayed, _STORE)
                if isinstance(waiting, pending.Intent):
                    held = (waiting.reservation, self._spending.held.get(waiting.id))
                    kept, again = (each and each["amount"] for each in held)
                    call = [waiting.tier, waiting.cleared, kept], [found.tier, found.cleared, again]
                    same(f"the tier and reservation of `{name}`", *call, _STORE)
                if (
                    isinstance(waiting, pending.Intent)
                    and waiting.phase in ("Allowed", "Running")
                    and not found.allowed
                ):
                    raise Divergence(f"`{name}` waits in the store as allowed, and the gate has not allowed it")
        for id_, each in owed.items():
            with self._telling(each.run, each.seq):
                raise Divergence(f"the store has lost `{name_of(each.intent)}`, which waits as {id_!r:.80}")
