"""The statements that every step runs. SQLAlchemy's general path cost them more than all the rest of the step."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from typing import Any

from sqlalchemy import Connection
from sqlalchemy.sql import ClauseElement

Values = Mapping[str, Any]


class Prepared:
    """A Core statement, compiled once for each kind of database and handed to the driver.

    No value is converted on the way, so it suits only text and whole numbers. `columns` are those that it writes.
    """

    def __init__(self, statement: ClauseElement, columns: Sequence[str] | None = None) -> None:
        self._statement, self._columns = statement, columns
        self._compiled: dict[type, tuple[str, Callable[[Values], Any]]] = {}

    def first(self, connection: Connection, values: Values) -> Sequence[Any] | None:
        return next(iter(self.all(connection, values)), None)

    def all(self, connection: Connection, values: Values) -> Sequence[Sequence[Any]]:
        text, arrange = self._for(connection)
        cursor = connection.connection.cursor()
        cursor.execute(text, arrange(values))
        return cursor.fetchall()

    def write(self, connection: Connection, rows: Sequence[Values]) -> None:
        text, arrange = self._for(connection)
        cursor = connection.connection.cursor()
        # psycopg's `executemany` is slower for a few rows, and no timeout ends a process that is paused within it.
        for row in rows:
            cursor.execute(text, arrange(row))

    def _for(self, connection: Connection) -> tuple[str, Callable[[Values], Any]]:
        if (kind := type(connection.dialect)) not in self._compiled:
            compiled: Any = self._statement.compile(dialect=connection.dialect, column_keys=self._columns)
            self._compiled[kind] = compiled.string, _in_order(compiled.positiontup) if compiled.positional else dict
        return self._compiled[kind]


def _in_order(names: Sequence[str]) -> Callable[[Values], Any]:
    return itemgetter(*names) if len(names) > 1 else lambda values: (values[names[0]],)
