"""Calls between the actors of one search.

A call is the message that Dask's own handle to an actor sends. That handle is not used, because it starts a client on
each worker that holds one, and waits for ever for a dead actor to be made again.
"""

from __future__ import annotations

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, TypeVar

import numpy as np
from distributed.protocol.serialize import to_serialize
from msgspec import Struct
from msgspec.structs import replace

from polynb.cluster.errors import Lost
from polynb.cluster.lanes import owners_of
from polynb.cluster.plan import Array, Reached, Tally
from polynb.cluster.shard import Shard

T = TypeVar("T")


class Parcel(Struct, frozen=True):
    """Dask pickles it whole, and sends the arrays inside it as they lie in memory."""

    content: Any


async def call(send: Callable[..., Awaitable[Any]], address: str, key: str, method: str, *arguments: object) -> Any:
    """`send` is that worker's `actor_execute`."""
    parcel = to_serialize(Parcel(arguments))  # type: ignore[no-untyped-call]
    try:
        reply = await send(actor=key, function=method, args=[parcel])
    except MemoryError:
        raise
    except Exception as error:  # the connection broke, or the worker has no such actor
        raise Lost(f"the worker at {address} was lost") from error
    if reply["status"] != "OK":
        raise reply.pop("exception")
    return reply["result"].content


async def all_of(calls: Iterable[Awaitable[T]]) -> list[T]:
    """Waits for each even if one fails, so that no worker is still busy when the failure is dealt with."""
    results = await asyncio.gather(*calls, return_exceptions=True)
    if errors := [each for each in results if isinstance(each, BaseException)]:
        try:
            raise min(errors, key=lambda error: isinstance(error, MemoryError))
        finally:
            del errors, results  # a cycle through the traceback would keep the shard
    return results  # type: ignore[return-value]


class Team:
    """The workers as one of them sees them."""

    def __init__(self, shard: Shard, me: int, rpc: Callable[[str], Any]) -> None:
        self.shard, self.plan, self.me, self._rpc = shard, shard.plan, me, rpc
        self.everyone = range(self.plan.workers)
        self._busy = threading.Lock()

    async def perform(self, function: Callable[..., Any], *arguments: object) -> Any:
        """A coroutine is given the team. Anything else is given the shard, on a thread, so that Dask stays awake."""
        if inspect.iscoroutinefunction(function):
            return await function(self, *arguments)
        return await asyncio.to_thread(self._work, function, *arguments)

    def _work(self, function: Callable[..., Any], *arguments: object) -> Any:
        with self._busy:
            return function(self.shard, *arguments)

    async def ask(self, worker: int, function: Callable[..., Any], *arguments: object) -> Any:
        if worker == self.me:
            return await self.perform(function, *arguments)
        address, key = self.plan.addresses[worker], self.plan.keys[worker]
        return await call(self._rpc(address).actor_execute, address, key, "perform", function, *arguments)

    async def ask_all(self, function: Callable[..., Any], *arguments: object) -> list[Any]:
        return await all_of(self.ask(worker, function, *arguments) for worker in self.everyone)

    def shares(self, entries: Array) -> list[Array]:
        """For each worker, where its own come among these."""
        owners = owners_of(entries, self.plan)
        return [np.flatnonzero(owners == worker) for worker in self.everyone]

    async def read(self, wanted: range | Array) -> Array:
        """The entries of the states with these numbers."""
        entries = np.empty((len(wanted), self.plan.shape.words + 1), np.uint64)
        parts = await self.ask_all(Shard.read, wanted)
        require_equal("states read", sum(len(places) for places, _ in parts), len(wanted))
        for places, part in parts:
            entries[places] = part
        return entries

    async def find(self, entries: Array) -> Array:
        """The number of each, or -1."""
        found, shares = np.empty(len(entries), np.int64), self.shares(entries)
        parts = await all_of(self.ask(worker, Shard.find, entries[share]) for worker, share in enumerate(shares))
        for share, part in zip(shares, parts, strict=True):
            found[share] = part
        return found


def require_equal(what: str, counted: int, expected: int) -> None:
    if counted != expected:
        raise Lost(f"the workers lost track of the search: they count {counted:,} {what}, and not {expected:,}")


def audited(reached: Reached, tallies: list[Tally]) -> Reached:
    """Adds the workers' own figures, once they are seen to account for every state and turn."""
    require_equal("states", sum(each.states for each in tallies), reached.count)
    require_equal("expansions", sum(each.turns for each in tallies), reached.turn)
    transitions, used = sum(each.transitions for each in tallies), tuple(each.used_bytes for each in tallies)
    return replace(reached, transitions=transitions, used_bytes=used)
