"""A store in a SQLite file or in memory. Threads share one connection, and each writer is alone."""

from __future__ import annotations

import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec
from sqlalchemy import URL, Connection, create_engine, event, inspect
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import DBAPIError, IntegrityError
from sqlalchemy.pool import NullPool

from polynb.runtime import retiring
from polynb.runtime.damage import damaged_rows
from polynb.runtime.databases.base import Database, Mode
from polynb.runtime.errors import StoreBusy, StoreDamaged, StoreError
from polynb.runtime.locks import Wanted

# SQLite's own wait for a lock backs off to 100 ms, at which a process beside a busy one would seldom get a turn.
_RETRY_SECONDS = 0.001
_CAUSES = {
    "SQLITE_BUSY": "it is busy: another process has been writing to it for too long",
    "SQLITE_FULL": "the disk is full",
    "SQLITE_IOERR": "the disk failed or is full",
    "SQLITE_READONLY": "it is read-only",
    "SQLITE_CANTOPEN": "its file cannot be opened",
    "SQLITE_NOTADB": "its file is not a SQLite database",
    "SQLITE_CORRUPT": "its file is damaged",
}
_FAULTS = (DBAPIError, sqlite3.Error, msgspec.DecodeError)
_TO_READ, _TO_WRITE = ("BEGIN", "PRAGMA schema_version"), ("BEGIN IMMEDIATE",)


class Sqlite(Database):
    def __init__(self, address: str, path: Path | None, *, read_only: bool, patience: float) -> None:
        super().__init__()
        self.address, self.path, self._read_only = address, path, read_only
        self._turn = threading.RLock()
        self._connection: Connection | None = None
        self._prepare_file()
        options = {"check_same_thread": False, "timeout": 0, "isolation_level": None}
        database = URL.create("sqlite", database=str(path) if path else None)
        # Parameters stay out of error messages, since they may be bodies.
        self.engine = create_engine(database, connect_args=options, poolclass=NullPool, hide_parameters=True)
        event.listen(self.engine, "handle_error", _keep_connection)
        try:
            with self._reading_the_schema():
                self._connection = self.engine.connect()
                self.driver: Any = self._connection.connection.driver_connection
                self._configure(patience)
        except BaseException as error:
            self.close()
            if isinstance(error, _FAULTS):
                raise self._explained(error) from None
            raise

    @contextmanager
    def begun(self, mode: Mode, patience: float, first: Wanted | None = None) -> Iterator[Connection]:
        self.require_outside()
        # Counted from now, so that threads in a queue do not each wait the whole time in turn.
        give_up = time.monotonic() + patience
        with self._turn:
            if (connection := self._connection) is None:
                raise StoreError(f"the store {self.address} is closed")
            try:
                try:
                    self._inside.add(threading.get_ident())
                    connection.begin()
                    for statement in _TO_READ if mode == "reading" else _TO_WRITE:
                        self._patiently(statement, give_up)
                    yield connection
                    connection.commit()
                finally:
                    self._inside.clear()
                    connection.rollback()
                    self.driver.rollback()  # after a failed commit, SQLAlchemy leaves the driver's transaction open
            except _FAULTS as error:
                raise self._explained(error) from None

    def tables(self, connection: Connection) -> list[str]:
        with self._reading_the_schema():
            return inspect(connection).get_table_names()

    def scrub(self, patience: float) -> bool:
        """Rewrites the file and empties its log, which keep old copies of rows."""
        give_up = time.monotonic() + patience
        with self._turn:
            try:
                self._patiently("VACUUM", give_up)
                while self.driver.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:  # a reader is in the way
                    if time.monotonic() >= give_up:
                        return False
                    time.sleep(_RETRY_SECONDS)
            except sqlite3.Error:
                return False
        return True

    def close(self) -> None:
        with self._turn:
            if self._connection is not None:
                self._connection.close()
                self._connection = None
            self.engine.dispose()

    def _patiently(self, statement: str, give_up: float) -> None:
        while True:
            try:
                self.driver.execute(statement).fetchall()
                return
            except sqlite3.OperationalError as error:
                if _kind_of(error) != "SQLITE_BUSY" or time.monotonic() >= give_up:
                    raise
            time.sleep(_RETRY_SECONDS)

    def _explained(self, error: BaseException) -> StoreError:
        original = getattr(error, "orig", error)
        if isinstance(error, IntegrityError | sqlite3.IntegrityError | msgspec.DecodeError):
            if retiring.MARK in str(original):
                return StoreError(f"the store {self.address} was copied and retired; {retiring.REMEDY}")
            return self._damage()
        cause = _CAUSES.get(kind := _kind_of(original), str(original))
        return self.unusable(cause, StoreBusy if kind == "SQLITE_BUSY" else StoreError)

    @contextmanager
    def _reading_the_schema(self) -> Iterator[None]:
        try:
            yield
        except UnicodeDecodeError:  # SQLite's complaint quotes a damaged byte of it
            raise StoreError(f"the store {self.address} cannot be used, as {_CAUSES['SQLITE_CORRUPT']}") from None

    def _damage(self) -> StoreDamaged:
        damage = self._damaged(())
        if self._connection is not None:
            with suppress(DBAPIError, sqlite3.Error):
                damage = self._damaged(damaged_rows(self._connection))
            self._connection.rollback()
        return damage

    def _prepare_file(self) -> None:
        try:
            if self.path is None or self.path.exists():
                return
            if self._read_only:
                raise StoreError(f"there is no store at {self.path}")
            self.path.parent.mkdir(parents=True, exist_ok=True)
            # It will hold bodies, so only its owner may read it.
            os.close(os.open(self.path, os.O_CREAT | os.O_WRONLY, 0o600))
        except OSError as error:
            raise StoreError(f"the store {self.address} cannot be opened or made: {error.strerror}") from error

    def _configure(self, patience: float) -> None:
        # A copy of a store may have lost its journal mode, so it is set at each opening.
        mode = "query_only=ON" if self._read_only else "journal_mode=WAL"
        for setting in ("synchronous=FULL", "secure_delete=ON", mode):
            self._patiently(f"PRAGMA {setting}", time.monotonic() + patience)


def _kind_of(error: object) -> str:
    return "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])


def _keep_connection(context: ExceptionContext) -> None:
    """SQLAlchemy drops a connection on Ctrl-C, and a store in memory would go with it."""
    context.is_disconnect = False
