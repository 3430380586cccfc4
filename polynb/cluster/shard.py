"""One worker's part of a search: the states that it owns, in the order of their global numbers."""

from __future__ import annotations

import threading
from array import array
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from polynb.cluster.errors import Lost
from polynb.cluster.lanes import Lanes, owners_of
from polynb.cluster.plan import Array, Plan, Tally
from polynb.cluster.routing import routing_code
from polynb.cluster.table import Table, entries_of
from polynb.cluster.watching import renumbered
from polynb.engine import jit
from polynb.engine.control import Field, Listing
from polynb.engine.memory import require_headroom

# A longer compilation goes on beside the search.
_OPTIMISING_WAIT_SECONDS = 1.0


class _Mark(NamedTuple):
    """What expanding changes, as it was before a turn."""

    turn: int
    turns: int
    transitions: int
    accepted: int
    watch: bytes


class Shard:
    """A state is part of the search once it has a number. The table may hold a few more after the search has ended."""

    def __init__(self, plan: Plan, me: int) -> None:
        self.plan, self._buffer_bytes = plan, plan.sizes.buffer_bytes(plan.shape)
        require_headroom(self._buffer_bytes)
        self.table = Table(plan, jit.compile_text(plan.text, False))
        self.lanes = Lanes(plan)
        self.keys: Array = np.empty(0, np.uint32)  # of the states that this round found
        self._numbers, self._turns = array("I"), 0
        self._mark: _Mark | None = None
        initial = entries_of([plan.initial], plan.shape)
        if owners_of(initial, plan)[0] == me:
            self.table.insert(initial)
            self._numbers.append(0)
        self.table.store.allow(plan.max_bytes - self._buffer_bytes)

    def optimise(self, text: str) -> None:
        def compile_(table: Table) -> None:
            with suppress(MemoryError):  # the plain code gives the same answers
                table.code = jit.optimise(text, lambda: None)

        thread = threading.Thread(target=compile_, args=(self.table,), daemon=True)
        thread.start()
        thread.join(_OPTIMISING_WAIT_SECONDS)

    def tally(self) -> Tally:
        used = self.table.store.used_bytes + self._buffer_bytes
        return Tally(len(self._numbers), self._turns, self.table.control[Field.TRANSITIONS], used)

    def _own(self, states: range) -> tuple[int, int]:
        return bisect_left(self._numbers, states.start), bisect_left(self._numbers, states.stop)

    def _take(self, turns: range) -> Iterator[int]:
        """Takes this worker's turns among these, and gives the number of entries each time the buffer is filled."""
        table, windows, control = self.table, self.plan.windows, self.table.control
        watch = table.space.watch.bytes[:]
        self._mark = _Mark(turns.start, self._turns, control[Field.TRANSITIONS], control[Field.ACCEPTED], watch)
        for first, count in table.store.runs(*self._own(self.plan.states_of(turns)), self.plan.most_in_batch):
            base = self._numbers[first] * len(windows)
            for start in windows[max(turns.start - base, 0) : turns.stop - base]:
                self._turns += count
                yield table.call("expand", table.store.address(first), first, count, start, Listing.SUCCESSORS)

    def _judge(self, turns: range) -> Tally:
        for _ in self._take(turns):
            pass
        return self.tally()

    def expand(self, turns: range) -> list[int] | None:
        """Fills the lanes and gives their lengths, or None if one overflows."""
        self.lanes.open(turns, self._numbers.buffer_info()[0])
        kept = (self.table.call("winnow", listed) for listed in self._take(turns))
        fits = all(self.lanes.route(self.table.space.buffer.address, count) for count in kept)
        return self.lanes.lengths() if fits else None

    def absorb(self, turns: range, received: list[Array]) -> int:
        """Stores the new ones among these successors, and gives how many they are."""
        table, before = self.table, self.table.count
        table.insert(self.lanes.in_order(received, turns))
        # The kernel took each entry's key for its parent.
        parents = list(table.parents(before, table.count))
        self.keys = np.concatenate([self.keys[:0], *parents])
        for part in parents:
            part //= self.plan.shape.ordinals
            part += self.plan.states_of(turns).start
        return len(self.keys)

    def outrank(self, ranks: Array, theirs: Array) -> None:
        keys = self.keys.ctypes.data, len(self.keys), theirs.ctypes.data, len(theirs)
        routing_code(self.plan.shape.words).call("outrank", *keys, ranks.ctypes.data)

    def number(self, numbers: Array) -> tuple[Tally, int, int | None]:
        """Numbers what was absorbed. Also gives the numbers' sum, and the key of the state that passes the limit."""
        within = int(np.searchsorted(numbers, self.plan.limit))
        self._numbers.frombytes(numbers[:within].tobytes())
        passes = within < len(numbers) and numbers[within] == self.plan.limit
        return self.tally(), int(numbers.sum(dtype=np.int64)), int(self.keys[within]) if passes else None

    def adopt(self, entries: Array, numbers: Array, turns: range) -> Tally:
        """Stores what a leap found, and takes the turns that it passed, for the watchers and the counts."""
        self.table.insert(entries)
        if self.table.count != len(self._numbers) + len(numbers):
            raise Lost("a worker already held a state that it was given as new")
        self._numbers.frombytes(numbers.astype(np.uint32).tobytes())
        return self._judge(turns)

    def retract(self, count: int, turns: range) -> Tally:
        """As if the latest round or leap had taken only these turns, and had left the search with `count` states."""
        del self._numbers[bisect_left(self._numbers, count) :]
        recent = self.table.space.recent  # it names successors that may not have reached their owners
        recent.bytes[:] = bytes(recent.size)
        if self._mark and self._mark.turn == turns.start:
            control, watch = self.table.control, self.table.space.watch.bytes
            _, self._turns, control[Field.TRANSITIONS], control[Field.ACCEPTED], watch[:] = self._mark
        return self._judge(turns)

    def conclude(self, unvisited: range) -> Tally:
        """States that were found are judged, even if the search ends before their steps are tried."""
        table = self.table
        for first, count in table.store.runs(*self._own(unvisited), table.most):
            table.call("expand", table.store.address(first), first, count, 0, Listing.NOTHING)
        return self.tally()

    def watch(self) -> Array:
        watch = np.frombuffer(self.table.space.watch.bytes, np.int64)
        return renumbered(watch, np.frombuffer(self._numbers, np.uint32), self.plan)

    def read(self, wanted: range | Array) -> tuple[Array, Array]:
        """Where this worker's states come among the wanted numbers, and their entries."""
        numbers = np.frombuffer(self._numbers, np.uint32)
        if isinstance(wanted, range):
            indices = np.arange(*self._own(wanted))
            return numbers[indices] - wanted.start, self.table.entries(indices)
        indices = np.searchsorted(numbers, wanted)
        places = np.flatnonzero(indices < len(numbers))
        places = places[numbers[indices[places]] == wanted[places]]
        return places, self.table.entries(indices[places])

    def find(self, entries: Array) -> Array:
        """The global number of each, or -1."""
        found = self.table.locate(entries)
        found[found >= len(self._numbers)] = -1
        found[found >= 0] = np.frombuffer(self._numbers, np.uint32)[found[found >= 0]]
        return found
