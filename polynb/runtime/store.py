"""Opens a store, and runs transactions on it."""

from __future__ import annotations

import os
import secrets
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import Connection, insert, select

from polynb.runtime import retiring, schema
from polynb.runtime.databases.base import Database
from polynb.runtime.databases.sqlite import Sqlite
from polynb.runtime.errors import StoreBusy, StoreError
from polynb.runtime.locks import Conflict, Key, Wanted
from polynb.trust.addresses import is_postgres, without_password

T = TypeVar("T")

MEMORY = "memory"
_WITH_TABLES = ("channels", "grants", "models", "sources")
_BRIEF_SECONDS = 0.1
_LONGEST_SIGNING_SECONDS = 60.0


class Store:
    """`address` is `memory`, `sqlite:PATH`, a Path or `postgresql://…`. The attribute of that name has no password."""

    def __init__(
        self, address: str | os.PathLike[str] = MEMORY, *, read_only: bool = False, busy_timeout_ms: int = 5000
    ) -> None:
        self._attach(address, read_only, busy_timeout_ms)
        try:
            self.settings = self._open()
        except BaseException:
            self.close()
            raise
        self.id = self.settings["id"]

    def transaction(self) -> AbstractContextManager[Connection]:
        """It is alone among those that write, so nothing that it reads can change before it commits."""
        return self._database.begun("alone", self._patience)

    def beside(self, do: Callable[[Connection], T], *first: Key, brief: bool = False) -> T:
        """Commits `do`, which must lock what it decides on; see `locks`. On PostgreSQL others run at the same time.

        It may run more than once, so it must change nothing but its transaction. If `brief`, it soon raises StoreBusy.
        """
        patience = min(self._patience, _BRIEF_SECONDS) if brief and self.shared else self._patience
        wanted: Wanted | None = dict.fromkeys(first, False)
        give_up = time.monotonic() + self._patience
        while True:
            try:
                with self._database.begun("alone" if wanted is None else "beside", patience, wanted) as connection:
                    return do(connection)
            except Conflict as conflict:
                if conflict.wanted == wanted and time.monotonic() > give_up:  # it has learnt of no new key
                    cause = "it is busy: another program takes its locks in another order"
                    raise self._database.unusable(cause, StoreBusy) from None
                wanted = conflict.wanted

    def signing(self, *, brief: bool = False) -> AbstractContextManager[Connection]:
        """It reads one moment, and is alone among those that sign. On PostgreSQL it holds up no other transaction."""
        on_a_server = 0 if brief else max(self._patience, _LONGEST_SIGNING_SECONDS)
        return self._database.begun("signing", on_a_server if self.shared else self._patience)

    def reading(self) -> AbstractContextManager[Connection]:
        """All that it reads is of one moment."""
        return self._database.begun("reading", self._patience)

    def has_aborted(self, connection: Connection) -> bool:
        """Whether a failed statement has ended the transaction, so that its error must not be swallowed."""
        return self._database.has_aborted(connection)

    def scrub(self) -> bool:
        """Clears away the old copies of rows. False if some may be left, as they always may on PostgreSQL."""
        self.require_outside()
        return self._database.scrub(self._patience)

    def require_outside(self) -> None:
        """Raises where waiting for a turn would be waiting for ever."""
        self._database.require_outside()

    def close(self) -> None:
        self._database.close()

    def has_tables(self, connection: Connection) -> bool:
        return schema.settings.name in self._database.tables(connection)

    def create_tables(self, connection: Connection) -> None:
        for package in _WITH_TABLES:
            import_module(f"polynb.runtime.{package}.tables")
        present = self._database.tables(connection)
        lacking = [table for name, table in schema.metadata.tables.items() if name not in present]
        schema.metadata.create_all(connection, lacking, checkfirst=False)

    @property
    def _driver(self) -> Any:
        """SQLite's own connection."""
        assert isinstance(self._database, Sqlite)
        return self._database.driver

    def _attach(self, address: str | os.PathLike[str], read_only: bool, busy_timeout_ms: int) -> None:
        if isinstance(address, os.PathLike):  # a server's address in a Path must not become a file's name
            address = path if is_postgres(path := os.fspath(address)) else f"sqlite:{path}"
        self._read_only, self._patience = read_only, busy_timeout_ms / 1000
        self._database = database = _database_at(address, read_only, self._patience)
        self.address, self.path, self.shared = database.address, database.path, database.shared
        self.lasting = database.shared or database.path is not None
        # Another opening of the same place, which `address` cannot give.
        self.reader: Callable[[], Store] = lambda: Store(address, read_only=True)

    def _open(self) -> dict[str, str]:
        with self.reading() as connection:
            exists = self.has_tables(connection)
        if not exists:
            if self._read_only:
                raise StoreError(
                    f"there is no store at {self.address}" if self.shared else f"{self.address} is not a polynb store"
                )
            self._create()
        with self.reading() as connection:
            settings = {row.name: row.value for row in connection.execute(select(schema.settings))}
        if (found := settings.get("format")) != str(schema.FORMAT) or "id" not in settings:
            raise StoreError(f"{self.address} has store format {found}, and this polynb reads format {schema.FORMAT}")
        if retiring.SETTING in settings and not self._read_only:
            raise StoreError(retiring.notice(self.address, settings[retiring.SETTING]))
        return settings

    def _create(self) -> None:
        with self.transaction() as connection:
            present = set(self._database.tables(connection))
            self.create_tables(connection)
            if schema.settings.name not in present and (taken := present & schema.metadata.tables.keys()):
                fault = f"it has a table {min(taken)} and no {schema.settings.name}"
                raise StoreError(f"{self.address} holds part of a store, or another program's tables: {fault}")
            if connection.execute(select(schema.settings)).first() is None:  # another process may have been first
                first = {"format": str(schema.FORMAT), "id": secrets.token_hex(16), "secret": secrets.token_hex(32)}
                connection.execute(insert(schema.settings), [{"name": k, "value": v} for k, v in first.items()])


def unopened(address: str) -> Store:
    """The place for a store, with no table made or read. It has no `id` and no `settings`."""
    store = Store.__new__(Store)
    store._attach(address, False, 5000)
    return store


def _database_at(address: str, read_only: bool, patience: float) -> Database:
    if is_postgres(address):
        try:
            from polynb.runtime.databases.postgres import Postgres
        except ImportError as missing:
            advice = 'run `pip install ".[postgres]"` in the clone of polynb'
            raise StoreError(
                f"a store in PostgreSQL needs psycopg, of the extra polynb[postgres]; {advice}"
            ) from missing
        return Postgres(address, read_only=read_only, patience=patience)
    return Sqlite(address, _path_of(address), read_only=read_only, patience=patience)


def _path_of(address: str) -> Path | None:
    if address in (MEMORY, "sqlite::memory:"):
        return None
    scheme, _, path = str(address).partition(":")
    if scheme != "sqlite" or not path or "\0" in path:
        shown = without_password(address if isinstance(address, str) else repr(address))
        raise StoreError(f"a store is `sqlite:PATH`, `postgresql://…` or `memory`, not {shown!r:.80}")
    return Path(os.path.expanduser(path)).absolute()
