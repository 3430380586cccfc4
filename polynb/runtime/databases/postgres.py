"""A store in a schema of a PostgreSQL database. Each transaction has a connection of its own, and advisory locks."""

from __future__ import annotations

import hashlib
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import msgspec
import psycopg
from psycopg.pq import TransactionStatus
from sqlalchemy import Connection, create_engine, exc, text

from polynb.runtime import locks, schema
from polynb.runtime.damage import damaged_rows
from polynb.runtime.databases.base import Database, Mode
from polynb.runtime.databases.server import Server
from polynb.runtime.errors import StoreBusy, StoreDamaged, StoreError
from polynb.runtime.locks import Conflict, Key, Locks, Wanted
from polynb.runtime.sources import tables

_CONNECTIONS = 8
# The server ends a transaction whose process has been silent so long, so that a paused one does not keep its locks.
IDLE_MS = {"beside": 10_000, "alone": 60_000, "signing": 60_000}
_FAULTS = (psycopg.Error, exc.DBAPIError, exc.PendingRollbackError, msgspec.DecodeError)
_BUSY = "it is busy: another transaction has held a lock for too long"
_CAUSES = {
    "25006": "it is read-only",
    "25P03": "this process paused for too long in a transaction, and the server ended it",
    "42P01": "one of its tables is missing",
    "53100": "the server's disk is full",
    "55P03": _BUSY,
}
_TABLES = text("SELECT tablename FROM pg_catalog.pg_tables WHERE schemaname = current_schema()")
_PRIVATE = (schema.bodies, tables.subjects, tables.derivations, tables.memories, tables.untold)


class Postgres(Database):
    shared = True

    def __init__(self, given: str, *, read_only: bool, patience: float) -> None:
        super().__init__()
        self._server, self._closed = Server(given, read_only=read_only), False
        self.address = self._server.address
        self.engine = create_engine(
            "postgresql+psycopg://",
            creator=self._server.connect,
            hide_parameters=True,  # they may be bodies
            use_native_hstore=False,
            pool_size=_CONNECTIONS,
            max_overflow=0,
            pool_timeout=patience,
            pool_use_lifo=True,
            pool_reset_on_return=None,
        )

    @contextmanager
    def begun(self, mode: Mode, patience: float, first: Wanted | None = None) -> Iterator[Connection]:
        self.require_outside()
        try:
            self._inside.add(threading.get_ident())
            connection, driver = self._opened(mode, patience, first or {})
            held = Locks(partial(self._lock, driver), first or {}) if mode == "beside" else None
            committing = False
            try:
                locks.attach(connection, held)
                yield connection
                if self.has_aborted(connection):  # the server would answer the commit with a silent rollback
                    raise self.unusable("a statement failed")
                committing = mode != "reading"
                connection.commit()
            except _FAULTS as error:
                raise self._explained(error, connection, driver, held, committing) from None
            finally:
                self._give_back(connection, driver)
        finally:
            self._inside.discard(threading.get_ident())

    def tables(self, connection: Connection) -> list[str]:
        return list(connection.scalars(_TABLES))

    def has_aborted(self, connection: Connection) -> bool:
        if connection.invalidated:
            return True
        driver: Any = connection.connection.driver_connection
        return bool(driver.pgconn.transaction_status != TransactionStatus.INTRANS)

    def scrub(self, patience: float) -> bool:
        """Frees the space of the old rows. The server's log, its replicas and its backups are out of reach."""
        with suppress(StoreError), self.begun("reading", patience) as connection:
            vacuum = f"VACUUM (SKIP_LOCKED, TRUNCATE false) {', '.join(each.name for each in _PRIVATE)}"
            for statement in ("COMMIT", vacuum, "BEGIN"):  # it cannot run in a transaction
                connection.exec_driver_sql(statement)
        return False

    def close(self) -> None:
        self._closed = True
        self.engine.dispose(close=self._process == os.getpid())  # a forked process must leave its parent's sessions

    def _opened(self, mode: Mode, patience: float, first: Wanted) -> tuple[Connection, Any]:
        """A pooled connection may have died while it lay idle. Nothing is done yet, so another takes its place."""
        tries_left = _CONNECTIONS + 1
        while True:
            if self._closed:
                raise StoreError(f"the store {self.address} is closed")
            try:
                connection = self.engine.connect()
            except exc.TimeoutError:
                raise self.unusable(f"it is busy: all {_CONNECTIONS} connections are in use", StoreBusy) from None
            except exc.DBAPIError:
                raise self.unusable("the connection to it was lost") from None
            driver: Any = connection.connection.driver_connection
            try:
                connection.begin()
                driver.execute(self._opening(mode, patience, first), prepare=False)
                return connection, driver
            except BaseException as error:
                tries_left -= 1
                try:
                    if not isinstance(error, psycopg.Error):
                        raise
                    if not (driver.closed and tries_left):
                        raise self._explained(error, connection, driver, None, False) from None
                finally:
                    self._give_back(connection, driver)

    def _opening(self, mode: Mode, patience: float, first: Wanted) -> str:
        """All in one round trip. Under READ COMMITTED, what is read after a lock is taken is the latest."""
        waiting = f"SET LOCAL lock_timeout = {max(round(patience * 1000), 1)}"
        if mode == "reading":
            return f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {waiting}; SELECT"  # which fixes the moment
        limits = f"{waiting}; SET LOCAL idle_in_transaction_session_timeout = {IDLE_MS[mode]}"
        if mode == "signing":  # unlike a SELECT, LOCK does not fix the moment that is read
            return f"BEGIN ISOLATION LEVEL REPEATABLE READ; {limits}; LOCK {schema.checkpoints.name} IN EXCLUSIVE MODE"
        opening, whole = f"BEGIN ISOLATION LEVEL READ COMMITTED; {limits}", self._number(None)
        if mode == "alone":
            return f"{opening}; SELECT pg_advisory_xact_lock({whole})"
        keys = [(whole, True), *((self._number(key), reading) for key, reading in sorted(first.items()))]
        taking = "; ".join(f"SELECT pg_advisory_xact_lock{'_shared' * reading}({number})" for number, reading in keys)
        # A plan is kept, and one that was made while the outbox was empty would go on scanning it when it is full.
        return f"{opening}; SET LOCAL enable_seqscan = off; {taking}"

    def _number(self, key: Key | None) -> int:
        """Of an advisory lock, or with no key of the whole store's. All the schemas of a database share them."""
        name = repr((self._server.schema, key and (key[0].name, key[1])))
        return int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8).digest(), signed=True)

    def _lock(self, driver: Any, key: Key, reading: bool, wait: bool) -> bool:
        function = f"pg{'_try' * (not wait)}_advisory_xact_lock{'_shared' * reading}"
        [(taken,)] = driver.execute(f"SELECT {function}(%s::bigint)", [self._number(key)]).fetchall()
        return wait or bool(taken)

    def _give_back(self, connection: Connection, driver: Any) -> None:
        try:
            with suppress(psycopg.Error):
                driver.rollback()
        finally:
            if self._closed or driver.pgconn.transaction_status != TransactionStatus.IDLE:
                connection.invalidate()
            connection.close()

    def _explained(
        self, error: Exception, connection: Connection, driver: Any, held: Locks | None, committing: bool
    ) -> BaseException:
        """The server's details are left out, since they quote rows."""
        original = getattr(error, "orig", error)
        state = getattr(original, "sqlstate", None) or ""
        if state in _CAUSES:
            return self.unusable(_CAUSES[state], StoreBusy if _CAUSES[state] == _BUSY else StoreError)
        if driver.closed and committing:
            unsure = "the commit may have happened: send the action id again to learn what became of a step"
            return StoreError(f"the connection to the store {self.address} was lost during a commit, and {unsure}")
        if driver.closed:
            return self.unusable("the connection to it was lost")
        if state in ("40001", "40P01") and held:  # another program's locks, or two keys with one number
            return Conflict(held.held)
        if isinstance(original, psycopg.IntegrityError | msgspec.DecodeError):
            with suppress(*_FAULTS):
                connection.rollback()
                return self._damaged(damaged_rows(connection))
            return self._damaged(())
        # These two are faults of one row, which must hold up no other work.
        if state == "54000":
            fault = "a key of more than about 2,700 bytes, such as a very long principal or address"
            return StoreDamaged(f"the store {self.address} cannot index {fault}; nothing was committed")
        if isinstance(original, psycopg.DataError):
            fault = "a NUL in a name, or a number of over 64 bits"
            return StoreDamaged(f"the store {self.address} cannot hold {fault}; nothing was committed")
        words = original.diag.message_primary if isinstance(original, psycopg.Error) else None
        if state == "42501":
            return self.unusable(f"its user lacks a right ({words}); docs/postgres.md says what to GRANT")
        return self.unusable(f"its server says: {words or type(original).__name__}")
