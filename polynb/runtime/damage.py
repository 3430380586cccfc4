"""Finds the rows of waiting work and of gates that are not as the runtime writes them, and names each."""

from __future__ import annotations

from collections.abc import Iterator

import msgspec
from sqlalchemy import Connection, select

from polynb.runtime import pending, schema


def damaged_rows(connection: Connection) -> Iterator[tuple[str | None, str]]:
    """The instance that each belongs to, and what is wrong with it."""
    for table, read, repeated in (
        (schema.intents, pending.read_intent, ("id", "run", "needs", "escalation")),
        (schema.timers, pending.read_timer, ("key", "run")),
    ):
        for row in connection.execute(select(table)).all():
            name = f"the row {row._mapping[repeated[0]]!r:.80} of {row.run!r:.80} in {table.name}"
            try:
                body = read(row.body)
            except (msgspec.DecodeError, TypeError):
                yield row.run, f"{name} has a damaged body"
                continue
            for column in repeated:
                if row._mapping[column] != getattr(body, column):
                    yield row.run, f"{name} has a column `{column}` that disagrees with its body"
    for row in connection.execute(select(schema.gates)).all():
        try:
            msgspec.json.decode(row.trackers, type=dict[str, str])
        except (msgspec.DecodeError, TypeError):
            yield None, f"the row {row.scope!r:.80} in {schema.gates.name} has damaged trackers"
