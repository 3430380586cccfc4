"""What a test does to a store behind the runtime's back, on either database."""

import secrets
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

from polynb.trust.addresses import is_postgres
from tests.support.postgres import shared_server


def path_of(address):
    return Path(address.removeprefix("sqlite:"))


def schema_of(address):
    return address.rpartition("%3D")[2]


def sql(address, statement, *values):
    """Commits one statement, with `?` for each value, and gives its rows."""
    if is_postgres(address):
        shared_server().execute(f"set search_path = {schema_of(address)}")
        statement = statement.replace("%", "%%").replace("?", "%s")
        return shared_server().execute(statement, values) or []
    with closing(sqlite3.connect(path_of(address))) as connection, connection:
        return connection.execute(statement, values).fetchall()


def columns(address):
    """The names of each table's columns."""
    found = {}
    query = (
        "select relname, attname from pg_class join pg_attribute on attrelid = pg_class.oid"
        " where relnamespace = current_schema()::regnamespace and relkind = 'r' and attnum > 0 order by 1, attnum"
        if is_postgres(address)
        else "select t.name, c.name from sqlite_master t, pragma_table_info(t.name) c order by 1, c.cid"
    )
    for table, column in sql(address, query):
        found.setdefault(table, []).append(column)
    return found


def kept_in(address):
    """All the bytes of SQLite's file and log. Of PostgreSQL, whose files an erasure cannot reach, those of each row."""
    if is_postgres(address):
        return repr([sql(address, f"table {table}") for table in columns(address)]).encode()
    path = path_of(address)
    return b"".join(file.read_bytes() for file in path.parent.glob(f"{path.name}*"))


@contextmanager
def other_connection(address):
    import psycopg

    with closing(psycopg.connect(address) if is_postgres(address) else sqlite3.connect(path_of(address))) as other:
        yield other
        if not getattr(other, "closed", False):
            other.rollback()  # after a bare close, the server may keep its locks for a moment


@contextmanager
def held_by_a_writer(address):
    with other_connection(address) as other:
        locking = f"lock {', '.join(columns(address))} in exclusive mode"
        other.execute(locking if is_postgres(address) else "begin immediate")
        yield


@contextmanager
def no_room_for(address, event):
    """PostgreSQL answers as on a full disk to each event that meets the condition, which calls it `new`."""
    body = f"begin if {event} then raise disk_full; end if; return new; end"
    sql(address, f"create function no_room() returns trigger language plpgsql as $$ {body} $$")
    sql(address, "create trigger no_room before insert on poly_events for each row execute function no_room()")
    try:
        yield
    finally:
        sql(address, "drop function no_room cascade")


def empty(address):
    """Leaves a store on PostgreSQL as a new one is."""
    from polynb.runtime.schema import FORMAT

    statements = [f"delete from {table}" for table in columns(address)]
    first = {"format": FORMAT, "id": secrets.token_hex(16), "secret": secrets.token_hex(32)}
    statements += [f"insert into poly_settings values ('{name}', '{value}')" for name, value in first.items()]
    _run(address, [*statements, *_renumbering(address)])


def copy_rows(source, address):
    """From either database to a store on PostgreSQL, which becomes the same store."""
    sql(address, "delete from poly_settings")
    if is_postgres(source):
        _run(address, [f"insert into {name} table {schema_of(source)}.{name}" for name in columns(source)])
    else:
        for table, names in columns(source).items():
            if rows := sql(source, f"select * from {table}"):
                places = ", ".join([f"({', '.join('?' * len(names))})"] * len(rows))
                listed = ", ".join(f'"{name}"' for name in names)
                sql(address, f"insert into {table} ({listed}) values {places}", *(each for row in rows for each in row))
    _run(address, _renumbering(address))


def _renumbering(address):
    return [
        f"select setval(pg_get_serial_sequence('{table}', 'position'), 1 + coalesce(max(position), 0), false)"
        f" from {table}"
        for table, names in columns(address).items()
        if "position" in names
    ]


def _run(address, statements):
    shared_server().execute("; ".join([f"set search_path = {schema_of(address)}", *statements]))
