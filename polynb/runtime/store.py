"""Opens a store, and runs transactions on it."""

from __future__ import annotations

import os
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, create_engine, event, insert, inspect, select
from sqlalchemy.exc import DBAPIError
from sqlalchemy.pool import NullPool

from polynb.runtime import schema
from polynb.runtime.errors import StoreError

MEMORY = "memory"
_CAUSES = {
    "SQLITE_BUSY": "it is busy: another process has been writing to it for too long",
    "SQLITE_FULL": "the disk is full",
    "SQLITE_IOERR": "the disk failed or is full",
    "SQLITE_READONLY": "it is read-only",
    "SQLITE_CANTOPEN": "its file cannot be opened",
    "SQLITE_NOTADB": "its file is not a SQLite database",
    "SQLITE_CORRUPT": "its file is damaged",
}


class Store:
    """`address` is `memory` or `sqlite:PATH`. Threads share one connection, and take turns."""

    def __init__(self, address: str = MEMORY, *, read_only: bool = False, busy_timeout_ms: int = 5000) -> None:
        self.address, self.path = address, _path_of(address)
        self._read_only = read_only
        self._turn = threading.RLock()
        self._connection: Connection | None = None
        self._prepare_file()
        options = {"check_same_thread": False, "timeout": busy_timeout_ms / 1000, "isolation_level": None}
        database = URL.create("sqlite", database=str(self.path) if self.path else None)
        # Parameters stay out of error messages, since they may be bodies.
        self._engine = create_engine(database, connect_args=options, poolclass=NullPool, hide_parameters=True)
        event.listen(self._engine, "connect", self._configure)
        try:
            with self._explaining():
                self._connection = self._engine.connect()
            self.settings = self._open()
        except BaseException:
            self.close()
            raise
        self.id = self.settings["id"]

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """It takes the write lock first, so nothing that it reads can change before it commits."""
        with self._begun("BEGIN IMMEDIATE") as connection:
            yield connection

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """All that it reads is of one moment."""
        with self._begun("BEGIN") as connection:
            yield connection

    def close(self) -> None:
        with self._turn:
            if self._connection is not None:
                self._connection.close()
                self._connection = None
            self._engine.dispose()

    @contextmanager
    def _begun(self, begin: str) -> Iterator[Connection]:
        with self._turn, self._explaining():
            if (connection := self._connection) is None:
                raise StoreError(f"the store {self.address} is closed")
            if connection.in_transaction():
                raise StoreError("a call into the runtime cannot be made while another of the same thread commits")
            with connection.begin():
                connection.exec_driver_sql(begin)
                yield connection

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            name = "_".join(getattr(error.orig, "sqlite_errorname", "").split("_")[:2])
            cause = _CAUSES.get(name, str(error.orig))
            raise StoreError(f"the store {self.address} cannot be used, as {cause}; nothing was committed") from None

    def _prepare_file(self) -> None:
        if self.path is None or self.path.exists():
            return
        if self._read_only:
            raise StoreError(f"there is no store at {self.path}")
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            # It will hold bodies, so only its owner may read it.
            os.close(os.open(self.path, os.O_CREAT | os.O_WRONLY, 0o600))
        except OSError as error:
            raise StoreError(f"the store {self.address} cannot be made: {error.strerror}") from error

    def _configure(self, driver: Any, _: object) -> None:
        driver.execute("PRAGMA synchronous=FULL")
        driver.execute("PRAGMA secure_delete=ON")
        driver.execute(f"PRAGMA query_only={int(self._read_only)}")

    def _open(self) -> dict[str, str]:
        with self.reading() as connection:
            tables = inspect(connection).get_table_names()
        if schema.settings.name not in tables:
            if self._read_only:
                raise StoreError(f"{self.address} is not a polynb store")
            self._create()
        with self.reading() as connection:
            settings = {row.name: row.value for row in connection.execute(select(schema.settings))}
        if (found := settings.get("format")) != str(schema.FORMAT) or "id" not in settings:
            raise StoreError(f"{self.address} has store format {found}, and this polynb reads format {schema.FORMAT}")
        return settings

    def _create(self) -> None:
        assert self._connection is not None
        with self._explaining(), self._connection.begin():
            self._connection.exec_driver_sql("PRAGMA journal_mode=WAL")
        with self.transaction() as connection:
            schema.metadata.create_all(connection)
            if connection.execute(select(schema.settings)).first() is None:  # another process may have been first
                first = {"format": str(schema.FORMAT), "id": secrets.token_hex(16), "secret": secrets.token_hex(32)}
                connection.execute(insert(schema.settings), [{"name": k, "value": v} for k, v in first.items()])


def _path_of(address: str) -> Path | None:
    if address in (MEMORY, "sqlite::memory:"):
        return None
    scheme, _, path = address.partition(":")
    if scheme.startswith("postgres"):
        raise StoreError("this version of polynb keeps its store in SQLite, and not in PostgreSQL")
    if scheme != "sqlite" or not path or "\0" in path:
        raise StoreError(f"a store is `sqlite:PATH` or `memory`, not {address!r:.80}")
    return Path(path).expanduser().absolute()
