"""Takes a SQLite store out of service once it has been copied, and puts it back. Its journal is not touched."""

from __future__ import annotations

from sqlalchemy import Connection, delete, insert, select

from polynb.runtime import schema

SETTING = "retired"
MARK = "it was copied and retired"  # in the error that each trigger raises
REMEDY = "use the copy, or if that is given up, run `poly store reopen`"
_settings = schema.settings.c
_WRITES = ("insert", "update", "delete")


def notice(address: str, successor: str) -> str:
    return f"the store {address} was copied to {successor} and retired; {REMEDY}"


def successor(connection: Connection) -> str | None:
    """The address of the copy that took this store's place."""
    address: str | None = connection.scalar(select(_settings.value).where(_settings.name == SETTING))
    return address


def retire(connection: Connection, address: str) -> None:
    """Triggers stop each process that has the store open already, whatever its version, at no cost to any other."""
    connection.execute(insert(schema.settings), {"name": SETTING, "value": address})
    for table in schema.metadata.tables:
        for write in _WRITES:
            connection.exec_driver_sql(
                f"CREATE TRIGGER {table}_retired_{write} BEFORE {write} ON {table} "
                f"BEGIN SELECT RAISE(ABORT, '{MARK}'); END"
            )


def reopen(connection: Connection) -> None:
    ours = "SELECT name FROM sqlite_master WHERE type = 'trigger' AND name GLOB 'poly_*_retired_*'"
    for name in connection.exec_driver_sql(ours).scalars().all():
        connection.exec_driver_sql(f"DROP TRIGGER {connection.dialect.identifier_preparer.quote(name)}")
    connection.execute(delete(schema.settings).where(_settings.name == SETTING))
