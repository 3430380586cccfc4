"""Tests that a journal is whole, and is what was signed."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import groupby
from typing import Protocol

from sqlalchemy import Connection, bindparam, exists, select

from polynb.runtime import schema
from polynb.runtime.events import Body, Event, about_key, once_key
from polynb.runtime.journal.builds import Builds
from polynb.runtime.journal.provenance import Provenance
from polynb.runtime.journal.reading import MALFORMED, Row, naming_unreadable, rows
from polynb.runtime.journal.report import JournalReport, Tally, counted
from polynb.runtime.journal.signatures import Signatures
from polynb.runtime.prepared import Prepared
from polynb.runtime.sealing import broken_link
from polynb.runtime.store import Store
from polynb.trust.errors import Refusal

_events, _heads, _runs = schema.events.c, schema.heads.c, schema.runs.c
_SIGNED = Prepared(select(_heads.seq, _heads.hash).where(_heads.run == bindparam("run")))
_END = Prepared(select(_runs.seq, _runs.head).where(_runs.id == bindparam("run")))


class _Broken(Exception):
    """The message, and the place in the chain. Nothing after it can be relied on."""


class Reader(Protocol):
    """Is shown each signed event as it passes, chain by chain. Only the report says whether they were genuine."""

    def begin(self, connection: Connection) -> None: ...

    def read(self, event: Event, body: Body, signed: int) -> None:
        """`signed` is the `seq` of the chain's last signed event."""

    def end(self) -> None:
        """Of a chain."""


def verify(store: Store, builds: Builds, reader: Reader | None = None) -> JournalReport:
    """It reads the store as of one moment, and holds one digest for each chain."""
    with store.reading() as connection:
        return verify_within(connection, store.id, builds, reader)


def verify_within(connection: Connection, store_id: str, builds: Builds, reader: Reader | None = None) -> JournalReport:
    tally, last = Tally("verify"), list[Event]()
    with naming_unreadable(tally, last):
        verifying = _Verifying(connection, store_id, builds, tally, last, reader)
        if reader:
            reader.begin(connection)
        with rows(connection, _events.run, _events.seq) as found:
            for run, chain in groupby(found, lambda row: row.event.run):
                verifying.chain(run, chain)
        for named in (_runs.id, _heads.run):
            holder = "its instance" if named is _runs.id else "its signed head"
            for run in connection.scalars(select(named).where(~exists().where(_events.run == named))):
                tally.broken(run, f"the chain was dropped: {holder} is in the store, and none of its events")
        Signatures(connection, store_id, builds, tally).test()
    if unsigned := tally.counts["unsigned"]:
        tally.doubts.append(
            f"unsigned: {counted(unsigned, 'event')}; a runtime signs as it works, and as it closes. "
            "If none is running, `poly dispatch` with no arguments signs them, and takes no step"
        )
    return tally.report()


class _Verifying:
    def __init__(
        self,
        connection: Connection,
        store_id: str,
        builds: Builds,
        tally: Tally,
        last: list[Event],
        reader: Reader | None,
    ) -> None:
        self._connection, self._store_id, self._builds = connection, store_id, builds
        self._tally, self._last, self._reader = tally, last, reader
        self._refused: set[str] = set()

    def chain(self, run: str, chain: Iterable[Row]) -> None:
        self._tally.counts["chains"] += 1
        try:
            self._follow(run, chain)
        except _Broken as broken:
            self._tally.broken(run, *broken.args)

    def _follow(self, run: str, chain: Iterable[Row]) -> None:
        signed, signed_hash = _SIGNED.first(self._connection, {"run": run}) or (-1, None)
        if type(signed) is not int:
            raise _Broken("its signed head is not of a head's form")
        provenance: Provenance | None = Provenance(self._builds, self._tally)
        seq, hash_, position, counts = -1, None, None, self._tally.counts
        for row in chain:
            event = row.event
            self._last[:] = (event,)
            if fault := broken_link(event, seq, hash_, self._store_id):
                raise _Broken(f"the event {fault}", seq + 1)
            if position is not None and row.position < position:
                raise _Broken("the event is stored before the one that it follows", event.seq)
            if event.seq == signed and event.hash != signed_hash:
                raise _Broken("the chain up to this event is not the one that was signed", event.seq)
            seq, hash_, position = event.seq, event.hash, row.position
            counts["events"] += 1
            if seq > signed:
                counts["unsigned"] += 1
            body, provenance = self._read(row, provenance)
            if self._reader and provenance and seq <= signed:
                self._show(self._reader, event, body, signed)
        if signed > seq:
            raise _Broken(f"the event is missing: the chain was signed up to event {signed}", seq + 1)
        end = _END.first(self._connection, {"run": run})
        if end is None:
            raise _Broken("the store has this chain, and has lost its instance")
        if tuple(end) != (seq, hash_):
            raise _Broken(f"the chain ends at event {seq}, and its instance has another as its last")
        try:
            if provenance:
                provenance.end()
        except MALFORMED:
            raise _Broken("its last decision is not of a decision's form") from None

    def _show(self, reader: Reader, event: Event, body: Body, signed: int) -> None:
        try:
            reader.read(event, body, signed)
            if event.seq == signed:
                reader.end()
        except MALFORMED:
            raise _Broken("the event's body is not of its kind's form", event.seq) from None

    def _read(self, row: Row, provenance: Provenance | None) -> tuple[Body, Provenance | None]:
        """No provenance once the chain has named a build that is not trusted. Its links are still tested."""
        try:
            body = row.event.read()
            if (row.step, row.once) != _repeated(row.event, body):
                raise _Broken("the step number or action id stored beside the event is not its own", row.event.seq)
            if provenance:
                provenance.read(row.event, body)
        except Refusal as refusal:
            if str(refusal) not in self._refused:
                self._refused.add(str(refusal))
                self._tally.broken(row.event.run, f"its build is not trusted: {refusal.message}", row.event.seq)
            return body, None
        except MALFORMED:
            raise _Broken("the event's body is not of its kind's form", row.event.seq) from None
        return body, provenance


def _repeated(event: Event, body: Body) -> tuple[int | None, str | None]:
    if event.kind == "step":
        return body["step"], once_key(body["via"], body["actionId"]) if body["actionId"] else None
    return 0 if body.get("what") == "created" else None, about_key(
        body["intent"], event.seq
    ) if "intent" in body else None
