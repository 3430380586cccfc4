"""Opens a store, and runs transactions on it."""

from __future__ import annotations

import os
import secrets
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
from sqlalchemy import URL, Connection, create_engine, event, insert, inspect, select
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import DBAPIError, IntegrityError
from sqlalchemy.pool import NullPool

from polynb.runtime import schema
from polynb.runtime.damage import damaged_rows
from polynb.runtime.errors import StoreDamaged, StoreError

MEMORY = "memory"
_WITH_TABLES = ("channels", "grants", "models", "sources")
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
_stores: weakref.WeakSet[Store] = weakref.WeakSet()


class Store:
    """`address` is `memory`, `sqlite:PATH` or a Path. Threads share one connection, and take turns."""

    def __init__(
        self, address: str | os.PathLike[str] = MEMORY, *, read_only: bool = False, busy_timeout_ms: int = 5000
    ) -> None:
        address = f"sqlite:{os.fspath(address)}" if isinstance(address, os.PathLike) else address
        self.address, self.path = address, _path_of(address)
        self._read_only, self._patience = read_only, busy_timeout_ms / 1000
        self._turn, self._holder, self._process = threading.RLock(), 0, os.getpid()
        self._connection: Connection | None = None
        _stores.add(self)
        self._prepare_file()
        options = {"check_same_thread": False, "timeout": 0, "isolation_level": None}
        database = URL.create("sqlite", database=str(self.path) if self.path else None)
        # Parameters stay out of error messages, since they may be bodies.
        self._engine = create_engine(database, connect_args=options, poolclass=NullPool, hide_parameters=True)
        event.listen(self._engine, "handle_error", _keep_connection)
        try:
            with self._explaining():
                self._connection = self._engine.connect()
                self._driver: Any = self._connection.connection.driver_connection
                self._configure()
            self.settings = self._open()
        except BaseException as error:
            self.close()
            if isinstance(error, UnicodeDecodeError):  # SQLite's complaint quotes a damaged byte of the schema
                raise StoreError(f"the store {address} cannot be used, as {_CAUSES['SQLITE_CORRUPT']}") from None
            raise
        self.id = self.settings["id"]

    def transaction(self) -> AbstractContextManager[Connection]:
        """It takes the write lock first, so nothing that it reads can change before it commits."""
        return self._begun("BEGIN IMMEDIATE")

    def reading(self) -> AbstractContextManager[Connection]:
        """All that it reads is of one moment."""
        return self._begun("BEGIN", "PRAGMA schema_version")

    def scrub(self) -> bool:
        """Rewrites the file and empties its log, which keep old copies of rows. False if that could not be done now."""
        self.require_outside()
        give_up = time.monotonic() + self._patience
        with self._turn:
            try:
                self._patiently("VACUUM", give_up)
                while self._driver.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:  # a reader is in the way
                    if time.monotonic() >= give_up:
                        return False
                    time.sleep(_RETRY_SECONDS)
            except sqlite3.Error:
                return False
        return True

    def require_outside(self) -> None:
        """Raises where waiting for a turn would be waiting for ever."""
        if self._process != os.getpid():
            raise StoreError(f"the store {self.address} was opened before this process was forked; load it again here")
        if self._holder == threading.get_ident():
            raise StoreError("a call into the runtime cannot be made while another of the same thread commits")

    def close(self) -> None:
        with self._turn:
            if self._connection is not None:
                self._connection.close()
                self._connection = None
            self._engine.dispose()

    @contextmanager
    def _begun(self, *opening: str) -> Iterator[Connection]:
        self.require_outside()
        # Counted from now, so that threads in a queue do not each wait the whole time in turn.
        give_up = time.monotonic() + self._patience
        with self._turn, self._explaining():
            if (connection := self._connection) is None:
                raise StoreError(f"the store {self.address} is closed")
            try:
                self._holder = threading.get_ident()
                connection.begin()
                for statement in opening:
                    self._patiently(statement, give_up)
                yield connection
                connection.commit()
            finally:
                self._holder = 0
                connection.rollback()
                self._driver.rollback()  # after a failed commit, SQLAlchemy leaves the driver's transaction open

    def _patiently(self, statement: str, give_up: float) -> None:
        while True:
            try:
                self._driver.execute(statement).fetchall()
                return
            except sqlite3.OperationalError as error:
                if _kind_of(error) != "SQLITE_BUSY" or time.monotonic() >= give_up:
                    raise
            time.sleep(_RETRY_SECONDS)

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (IntegrityError, sqlite3.IntegrityError, msgspec.DecodeError):
            fault = f"has a damaged row, and nothing was committed; {self._damage()}"
            raise StoreDamaged(f"the store {self.address} {fault}") from None
        except (DBAPIError, sqlite3.Error) as error:
            original = getattr(error, "orig", error)
            cause = _CAUSES.get(_kind_of(original), str(original))
            raise StoreError(f"the store {self.address} cannot be used, as {cause}; nothing was committed") from None

    def _damage(self) -> str:
        named: list[str] = []
        if self._connection is not None:
            with suppress(DBAPIError, sqlite3.Error):
                named += [fault for _, fault in islice(damaged_rows(self._connection), 3)]
            self._connection.rollback()
        return (
            "; ".join([*named, "`poly replay` says more"]) if named else "run `poly journal verify` and `poly replay`"
        )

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

    def _configure(self) -> None:
        # A copy of a store may have lost its journal mode, so it is set at each opening.
        mode = "query_only=ON" if self._read_only else "journal_mode=WAL"
        for setting in ("synchronous=FULL", "secure_delete=ON", mode):
            self._patiently(f"PRAGMA {setting}", time.monotonic() + self._patience)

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
        with self.transaction() as connection:
            for package in _WITH_TABLES:
                import_module(f"polynb.runtime.{package}.tables")
            schema.metadata.create_all(connection)
            if connection.execute(select(schema.settings)).first() is None:  # another process may have been first
                first = {"format": str(schema.FORMAT), "id": secrets.token_hex(16), "secret": secrets.token_hex(32)}
                connection.execute(insert(schema.settings), [{"name": k, "value": v} for k, v in first.items()])


def is_inside_any() -> bool:
    """Whether this thread is in a transaction of any store."""
    return any(store._holder == threading.get_ident() for store in list(_stores))


def _kind_of(error: object) -> str:
    return "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])


def _keep_connection(context: ExceptionContext) -> None:
    """SQLAlchemy drops a connection on Ctrl-C, and a store in memory would go with it."""
    context.is_disconnect = False


def _path_of(address: str) -> Path | None:
    if address in (MEMORY, "sqlite::memory:"):
        return None
    scheme, _, path = str(address).partition(":")
    if scheme.startswith("postgres"):
        raise StoreError("this version of polynb keeps its store in SQLite, and not in PostgreSQL")
    if scheme != "sqlite" or not path or "\0" in path:
        raise StoreError(f"a store is `sqlite:PATH` or `memory`, not {address!r:.80}")
    return Path(os.path.expanduser(path)).absolute()
