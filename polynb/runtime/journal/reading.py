"""Streams the rows of a journal, any of which may be damaged."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection, select
from sqlalchemy.exc import DBAPIError

from polynb.runtime import schema
from polynb.runtime.errors import StoreDamaged
from polynb.runtime.events import Event
from polynb.runtime.journal.report import Tally

# What code that expects a well-formed body raises when it is given any other JSON.
MALFORMED = (
    LookupError,
    TypeError,
    ValueError,
    AttributeError,
    StopIteration,
    RecursionError,
    msgspec.MsgspecError,
    StoreDamaged,
)

_events = schema.events.c
_ROWS = select(*(_events[name] for name in Event._fields), _events.position, _events.step, _events.once)


class Row(NamedTuple):
    event: Event
    position: int
    step: int | None
    once: str | None


@contextmanager
def rows(connection: Connection, *order: Any) -> Iterator[Iterator[Row]]:
    """SQLite's driver fetches one row at a time, so an unreadable one is met right after the row before it."""
    # Straight from the driver, and past the constructors: wrapping a row cost more than hashing it.
    made: Any = tuple.__new__
    driver: Any = connection.connection.driver_connection
    # A cursor with no name would fetch a whole journal from a server at once.
    with closing(driver.cursor() if connection.dialect.name == "sqlite" else driver.cursor("journal")) as cursor:
        cursor.execute(str(_ROWS.order_by(*order).compile(dialect=connection.dialect)))
        yield (made(Row, (made(Event, row[:-3]), *row[-3:])) for row in cursor)


@contextmanager
def naming_unreadable(tally: Tally, last: list[Event]) -> Iterator[None]:
    """`last` holds the latest event read. The database's own message is left out, since it may quote a row."""
    try:
        yield
    except (DBAPIError, sqlite3.Error, UnicodeError) as error:
        if not isinstance(getattr(error, "orig", error), sqlite3.Error | UnicodeError):
            raise  # to lose a server says nothing of its journal
        run, seq = (last[0].run, last[0].seq) if last else (None, None)
        where = "after this event" if last else "from its start"
        tally.broken(run, f"the store cannot be read {where}: a row is not valid text, or the file is damaged", seq)
