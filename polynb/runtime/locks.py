"""The locks of a transaction that runs beside others. It takes each before it reads, and holds all until it ends.

It waits only for a key above all that it holds, so no two can wait for each other. Any other key it takes if that is
free; if not, it starts again and takes them all in order. A transaction that is alone in its store takes none.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from enum import IntEnum

from sqlalchemy import Connection


class Of(IntEnum):
    """What a key guards, whether or not that has a row yet. The order is that in which they are usually needed."""

    BUILD = 1
    THREAD = 2  # of a channel, with the messages that it refused
    RUN = 3  # an instance or a grant, with its chain, intents and timers
    BODY = 4  # its taint, subjects, origins and memories
    ACCOUNT = 5
    SERVICE = 6  # which instances a service has
    GATE = 7


Key = tuple[Of, str]
Wanted = Mapping[Key, bool]  # whether it is only for reading

_INFO = "polynb.locks"
# All of a server's sessions share one table of locks, which by default has room for some thousands.
_MOST = 256


class Conflict(BaseException):
    """The transaction must start again, with `wanted` taken first, or alone if that is None.

    It is no Exception, so that no check can take it for a failure of its own and deny an intent.
    """

    def __init__(self, wanted: Wanted | None) -> None:
        self.wanted = wanted


class Locks:
    """`ask` takes a key, `reading` and `wait`, and says whether it got the lock."""

    def __init__(self, ask: Callable[[Key, bool, bool], bool], held: Wanted) -> None:
        self._ask, self.held = ask, dict(held)

    def take(self, key: Key, *, reading: bool = False, wait: bool = True) -> None:
        if key in self.held and (reading or not self.held[key]):
            return
        if len(self.held) >= _MOST:
            raise Conflict(None)
        in_order = wait and all(each < key for each in self.held)
        self.held[key] = reading
        if not self._ask(key, reading, in_order):
            raise Conflict(self.held)


def attach(connection: Connection, locks: Locks | None) -> None:
    connection.info[_INFO] = locks


def of(connection: Connection) -> Locks | None:
    return connection.info.get(_INFO)


def take(connection: Connection, what: Of, name: str, *, reading: bool = False) -> None:
    if locks := of(connection):
        locks.take((what, name), reading=reading)
