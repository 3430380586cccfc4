"""Copies a SQLite store to PostgreSQL, where one transaction makes, fills, compares and verifies the copy."""

from __future__ import annotations

import hashlib
import sqlite3
from collections.abc import Generator
from contextlib import ExitStack, closing
from typing import Any, Literal, NamedTuple

import msgspec
from sqlalchemy import Connection, Integer, LargeBinary, Table, func, inspect, select

from polynb.diagnostics import Verdict
from polynb.runtime import retiring, schema
from polynb.runtime.errors import StoreError
from polynb.runtime.grants.tables import grants
from polynb.runtime.journal.builds import Builds
from polynb.runtime.journal.report import JournalReport, counted
from polynb.runtime.journal.verifying import verify_within
from polynb.runtime.store import Store, unopened
from polynb.trust.errors import Refusal

Row = tuple[Any, ...]
# The copy has the store's id, so both would give one intent the same key, and each would spend the whole of a budget.
Fate = Literal["retire", "keep"]
_NO_TIMEOUTS = "SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0"
_NOTHING = "nothing was copied"


class Copied(NamedTuple):
    source: str
    target: str
    rows: dict[str, int]  # by table
    retired: bool
    journal: JournalReport


def copy_store(source: Store, address: str, builds: Builds, fate: Fate | None) -> Copied:
    """`source` is open for reading. If work waits in it, it must be given a `fate`. Raises Refusal or StoreError."""
    reached: Literal["", "ready", "committed"] = ""
    with closing(unopened(address)) as target:
        try:
            with ExitStack() as stack:
                # With the write lock, no step can fall between the moment that is copied and the retirement.
                writer = stack.enter_context(closing(unopened(source.address))) if fate == "retire" else None
                old = stack.enter_context(writer.transaction() if writer else source.reading())
                _require_one_successor(source, old, fate)
                with target.transaction() as new:
                    rows = _fill(target, old, new)
                    journal = _verified(source, new, builds)
                    if writer:
                        retiring.retire(old, target.address)
                    reached = "ready"
                reached = "committed"  # before the source, so that no crash leaves it retired with no copy
        except StoreError as error:
            if reached == "committed":
                raise StoreError(f"the copy is whole, but the source is still in service: {error}") from error
            if reached == "ready":
                raise StoreError(
                    f"the commit to {target.address} was not confirmed, so it has the whole copy or nothing, and "
                    "`poly journal verify --db` says which; the source is as it was"
                ) from error
            raise
    return Copied(source.address, target.address, rows, writer is not None, journal)


def _require_one_successor(source: Store, old: Connection, fate: Fate | None) -> None:
    if successor := retiring.successor(old):
        raise Refusal(retiring.notice(source.address, successor))
    counts = {
        "intent": select(func.count()).select_from(schema.intents),
        "timer": select(func.count()).select_from(schema.timers),
        "credential call": select(func.count(grants.c.due_at)),
    }
    waiting = [counted(count, noun) for noun, query in counts.items() if (count := old.scalar(query))]
    if waiting and fate is None:
        raise Refusal(
            f"work waits in {source.address} ({', '.join(waiting)}), and the store and its copy would each do it; "
            "give --retire to have the copy take over, or --keep if you will see that only one of them runs"
        )


def _fill(target: Store, old: Connection, new: Connection) -> dict[str, int]:
    new.exec_driver_sql(_NO_TIMEOUTS)
    present = inspect(new).get_table_names()
    target.create_tables(new)
    if not schema.metadata.tables.keys().isdisjoint(present):
        raise Refusal(f"{target.address} holds a store already; name an empty database or schema")
    return {name: _copy_table(table, old, new) for name, table in schema.metadata.tables.items()}


def _copy_table(table: Table, old: Connection, new: Connection) -> int:
    driver: Any = new.connection.driver_connection
    columns = ", ".join(f'"{column.name}"' for column in table.columns)
    sent = _Sum()
    with driver.cursor() as cursor:
        filling = cursor.copy(f"COPY {table.name} ({columns}) FROM STDIN")
        with closing(_rows(table, columns, old)) as rows, filling as to:
            for row in rows:
                to.write_row(sent.add(row))
        # Bodies, accounts and waiting work are outside the journal, so verifying says nothing of them.
        kept = _Sum()
        for row in cursor.stream(f"SELECT {columns} FROM {table.name}", binary=True):
            kept.add(row)
    if (kept.count, kept.total) != (sent.count, sent.total):
        raise Refusal(f"the server does not give back the rows of {table.name} as they were sent; {_NOTHING}")
    if (serial := table.autoincrement_column) is not None:
        sequence = func.pg_get_serial_sequence(table.name, serial.name)
        new.execute(select(func.setval(sequence, func.greatest(func.max(serial), 0) + 1, False)))
    new.exec_driver_sql(f"ANALYZE {table.name}")
    return sent.count


def _rows(table: Table, columns: str, old: Connection) -> Generator[Row, None, None]:
    """One at a time. SQLite keeps any value in any column, and PostgreSQL would convert it or refuse it unnamed."""
    forms = [
        (int if isinstance(each.type, Integer) else bytes if isinstance(each.type, LargeBinary) else str, each)
        for each in table.columns
    ]
    try:
        with closing(old.connection.cursor()) as cursor:
            cursor.execute(f"SELECT rowid, {columns} FROM {table.name}")
            for number, *values in iter(cursor.fetchone, None):
                if table is schema.audit:  # as it is written today
                    values = [each.replace("\0", "?") if isinstance(each, str) else each for each in values]
                for value, (form, column) in zip(values, forms, strict=True):
                    if not (column.nullable if value is None else type(value) is form):
                        raise _unfit(table, number, f"its `{column.name}` is damaged")
                    if isinstance(value, str) and "\0" in value:
                        raise _unfit(table, number, f"its `{column.name}` has a NUL, which PostgreSQL cannot hold")
                yield tuple(values)
    except sqlite3.Error:  # its words may quote a row
        raise Refusal(f"{table.name} cannot be read: a row is not valid text, or it is damaged; {_NOTHING}") from None


def _unfit(table: Table, number: int, fault: str) -> Refusal:
    return Refusal(f"row {number} of {table.name} cannot be copied, as {fault}; {_NOTHING}")


class _Sum:
    """Of the digests of rows, in any order."""

    count = total = 0

    def add(self, row: Row) -> Row:
        self.count += 1
        self.total += int.from_bytes(hashlib.sha256(msgspec.msgpack.encode(row)).digest())
        return row


def _verified(source: Store, new: Connection, builds: Builds) -> JournalReport:
    report = verify_within(new, source.id, builds)
    if report.verdict is Verdict.REFUSED:
        first = report.faults[0]
        where = f"in {first.instance!r:.80}, " if first.instance else ""
        raise Refusal(
            f"the journal of {source.address} does not verify ({where}{first.message}); {_NOTHING}, "
            "and `poly journal verify` says more",
            first.code,
        )
    return report
