"""What a store needs of its database."""

from __future__ import annotations

import os
import threading
import weakref
from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import AbstractContextManager
from itertools import islice
from pathlib import Path
from typing import Literal

from sqlalchemy import Connection, Engine

from polynb.runtime.errors import StoreDamaged, StoreError
from polynb.runtime.locks import Wanted

# `Store` says what each means.
Mode = Literal["alone", "beside", "signing", "reading"]

_databases: weakref.WeakSet[Database] = weakref.WeakSet()


class Database(ABC):
    address: str  # safe to show
    engine: Engine
    path: Path | None = None
    shared = False  # whether transactions that write can run beside each other

    def __init__(self) -> None:
        self._process = os.getpid()
        self._inside: set[int] = set()  # the threads that are in a transaction
        _databases.add(self)

    @abstractmethod
    def begun(self, mode: Mode, patience: float, first: Wanted | None = None) -> AbstractContextManager[Connection]:
        """It commits at its end. `patience` is the seconds to wait for a lock, and `first` are taken at the start."""

    @abstractmethod
    def tables(self, connection: Connection) -> list[str]: ...

    @abstractmethod
    def scrub(self, patience: float) -> bool: ...

    @abstractmethod
    def close(self) -> None: ...

    def has_aborted(self, connection: Connection) -> bool:
        """Whether a failed statement has ended the transaction."""
        return False

    def require_outside(self) -> None:
        if self._process != os.getpid():
            raise StoreError(f"the store {self.address} was opened before this process was forked; load it again here")
        if threading.get_ident() in self._inside:
            raise StoreError("a call into the runtime cannot be made while another of the same thread commits")

    def unusable(self, cause: str, fault: type[StoreError] = StoreError) -> StoreError:
        return fault(f"the store {self.address} cannot be used, as {cause}; nothing was committed")

    def _damaged(self, rows: Iterable[tuple[object, str]]) -> StoreDamaged:
        named = [fault for _, fault in islice(rows, 3)]
        more = (
            "; ".join([*named, "`poly replay` says more"]) if named else "run `poly journal verify` and `poly replay`"
        )
        return StoreDamaged(f"the store {self.address} has a damaged row, and nothing was committed; {more}")


def is_inside_any() -> bool:
    """Whether this thread is in a transaction of any store."""
    return any(threading.get_ident() in each._inside for each in list(_databases))
