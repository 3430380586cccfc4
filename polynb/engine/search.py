"""Runs a breadth-first search in slices, and expands its states again on request."""

from __future__ import annotations

import hashlib
import struct
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from random import Random
from typing import NamedTuple

from msgspec import Struct

from polynb.engine import jit
from polynb.engine.control import (
    ORDINAL_MASK,
    ORDINAL_SHIFT,
    PARENT_SHIFT,
    RESULT_MASK,
    VISIT,
    Field,
    Listing,
    Shape,
    Status,
)
from polynb.engine.expansion import expand_text
from polynb.engine.kernel import LOOKAHEAD, kernel_text
from polynb.engine.layout import Layout
from polynb.engine.memory import Block
from polynb.engine.store import MOST_STATES, Store, chunk_bits
from polynb.engine.system import System, Watcher

BUFFER_BYTES = 2**20
SLICE_SECONDS = 0.02
# Optimising costs about this much, so it is done once the plain code has run for a part of that time.
OPTIMISING_SECONDS_A_CHARACTER = 5.5e-6
PATIENCE = 0.25
_CODE_BYTES_A_CHARACTER = 40

Tick = Callable[[], None]


class Inconsistent(Exception):
    """The native code gave two answers to one question."""


class Position(NamedTuple):
    """A state, or one of its steps."""

    state: int
    ordinal: int | None

    @property
    def order(self) -> tuple[int, int]:
        """Sorts in search order, where a state comes before its steps."""
        return self.state, -1 if self.ordinal is None else self.ordinal


class Traced(Struct, frozen=True, gc=False):
    """A step that was tried again, or with no ordinal the visit. `notes` is read by `Search.read_notes`."""

    ordinal: int | None
    result: int
    successor: int
    notes: bytes
    label: int


class Workspace:
    """A control block with its buffers. Expanding again has its own, so that it cannot disturb the search."""

    def __init__(self, shape: Shape, entries: int, watch_cells: int) -> None:
        self.block = Block(8 * len(Field))
        self.control = self.block.words
        self.buffer = Block((entries + 1) * shape.entry_bytes)
        self.aside, self.summaries = Block(8 * (entries + LOOKAHEAD + 1)), Block(8 * entries)
        self.watch, self.state = Block(8 * watch_cells), Block(8 * shape.words)
        self.control[Field.BUFFER], self.control[Field.ASIDE] = self.buffer.address, self.aside.address
        self.control[Field.SUMMARIES], self.control[Field.WATCH] = self.summaries.address, self.watch.address
        self.labels = Block(8 * (entries + 1))
        self.control[Field.LABELS] = self.labels.address
        self.recent = Block((8 * shape.words) << shape.recent_bits)
        self.control[Field.RECENT] = self.recent.address
        self.make_room_for_notes(1024)

    def make_room_for_notes(self, words: int) -> None:
        self.notes = Block(8 * words)
        self.control[Field.NOTES], self.control[Field.NOTES_ROOM] = self.notes.address, words

    def read_the_store_of(self, other: Workspace) -> None:
        own = {Field.BUFFER, Field.ASIDE, Field.SUMMARIES, Field.WATCH, Field.LABELS, Field.RECENT}
        own |= {Field.NOTES, Field.NOTES_ROOM}
        for field in set(Field) - own:
            self.control[field] = other.control[field]


class Search:
    """States are numbered in the order found. `tick` is called often while it works, and may raise to stop it.

    Searches with one `fingerprint` find the same. If `recall` has a complete one, this shares its states and is
    complete from the start.
    """

    def __init__(
        self,
        system: System,
        *,
        batch: int = 256,
        max_states: int | None = None,
        max_bytes: int | None = None,
        recall: Callable[[bytes], Search | None] | None = None,
    ) -> None:
        self.system, self.layout = system, Layout(system.slots)
        words, ordinals = self.layout.words, system.first_ordinals()[-1]
        entries = max(BUFFER_BYTES // (8 * (words + 1)), 64)
        window = max(1, min(ordinals, entries - 1))
        self.shape = Shape(words, self.layout.stride, ordinals, window, chunk_bits(self.layout.stride))
        self.most_in_batch = 1 if window < ordinals else entries // (window + 1)
        self._offsets = system.watch_offsets()
        self._main: Workspace = Workspace(self.shape, entries, self._offsets[-1])
        self.side: Workspace = Workspace(self.shape, entries, self._offsets[-1])
        self._control: memoryview = self._main.control
        self._control[Field.BATCH] = min(batch, self.most_in_batch)
        self._control[Field.LIMIT] = min(max_states or MOST_STATES, MOST_STATES)
        self._control[Field.DEPTH_END] = 1
        text = expand_text(system, self.layout, self.shape, traced=True) + kernel_text(self.shape)
        self._patience = PATIENCE * OPTIMISING_SECONDS_A_CHARACTER * len(text)
        self._code_bytes, initial = _CODE_BYTES_A_CHARACTER * len(text), self.layout.pack(system.initial)
        self.fingerprint = hashlib.sha256(
            f"{initial:x} {self._offsets} {max_states} {max_bytes} {text}".encode()
        ).digest()
        if recall and (earlier := recall(self.fingerprint)):
            self.take_over(earlier)
            return
        self.complete: bool = False
        self._plain: jit.Compiled = jit.compile_text(text, False)
        self.code: jit.Compiled = self._plain
        self.store: Store = Store(self.shape, [self._control, self.side.control], self._rehash, entries, max_bytes)
        self._add(initial, 0)

    def take_over(self, twin: Search) -> None:
        """In place of `run`: shares the states of a search with this fingerprint, which has run as far as it will."""
        self.complete, self._plain, self.code, self.store = twin.complete, twin._plain, twin.code, twin.store
        self._main, self._control = twin._main, twin._control
        self.side.read_the_store_of(twin.side)

    @property
    def held_bytes(self) -> int:
        """An estimate, with its code and buffers."""
        return self.store.used_bytes + self._code_bytes + 2 * BUFFER_BYTES

    @property
    def count(self) -> int:
        return self._control[Field.COUNT]

    @property
    def expanded(self) -> int:
        return self._control[Field.HEAD]

    @property
    def transitions(self) -> int:
        return self._control[Field.TRANSITIONS]

    @property
    def depth(self) -> int:
        return self._control[Field.DEPTH]

    @property
    def optimised(self) -> bool:
        return self.code is not self._plain

    def run(self, tick: Tick = lambda: None) -> None:
        """Leaves `complete` false if there are more states than allowed. Raises MemoryError if they do not fit."""
        effort, began = 2**14, time.perf_counter()
        try:
            while True:
                start = time.perf_counter()
                status = self.code.call("run", self._main.block.address, effort)
                if status == Status.NEEDS_ROOM:
                    self.store.grow(self.count + self._control[Field.PENDING], tick)
                elif status != Status.PAUSED:
                    self.complete = status == Status.DONE
                    return
                elif time.perf_counter() - start < SLICE_SECONDS / 2:
                    effort *= 2
                tick()
                if time.perf_counter() - began > self._patience:
                    self.optimise(tick)
        finally:
            self._visit_the_rest()

    def optimise(self, tick: Tick = lambda: None) -> None:
        self._patience = float("inf")
        text = expand_text(self.system, self.layout, self.shape, traced=False) + kernel_text(self.shape)
        with suppress(MemoryError):  # the plain code gives the same answers
            self.code = jit.optimise(text, tick)

    def _visit_the_rest(self) -> None:
        """States that were found are judged, even if the search ends before their steps are tried."""
        first = self.expanded + (self._control[Field.RESUME] > 0)
        for start, count in self.store.runs(first, self.count, self._main.summaries.size // 8):
            self._expand(self._main, self.code, self.store.address(start), start, count, 0, Listing.NOTHING)

    def walk(self, walks: int, length: int, tick: Tick = lambda: None) -> None:
        """Takes seeded random walks in place of the search. Each state met is judged with all its steps."""
        random = Random(0)
        self._judge(0)
        for _ in range(walks):
            index = 0
            for _ in range(length):
                tick()
                successors = [entry for chunk in self._successors(index) for entry in self._entries(chunk)]
                if not successors:
                    break
                state = random.choice(successors)
                if (known := self.find(state)) is None:
                    self.store.grow(self.count + 1, tick)
                    self._add(state, index)
                    if self._control[Field.OVER_LIMIT]:
                        return
                    self._judge(known := self.count - 1)
                index = known

    @property
    def over_limit(self) -> bool:
        return bool(self._control[Field.OVER_LIMIT])

    def _judge(self, index: int) -> None:
        for start in self.windows():
            self._expand(self._main, self.code, self.store.address(index), index, 1, start, Listing.SUCCESSORS)

    def _put(self, space: Workspace, state: int, parent: int) -> None:
        position = parent << PARENT_SHIFT << 64 * self.shape.words
        space.buffer.bytes[: self.shape.entry_bytes] = (state | position).to_bytes(self.shape.entry_bytes, "little")

    def _add(self, state: int, parent: int) -> None:
        self._put(self._main, state, parent)
        self.code.call("insert", self._main.block.address, 1)

    def _rehash(self, first: int, count: int) -> None:
        self.code.call("rehash", self.side.block.address, first, count)

    def states(self, indices: Sequence[int]) -> list[int]:
        return list(map(self.store.state, indices))

    def find_all(self, states: Sequence[int]) -> list[int | None]:
        return list(map(self.find, states))

    def find(self, state: int) -> int | None:
        self.store.finish_rehashing()
        self._put(self.side, state, 0)
        self.code.call("locate", self.side.block.address, 1)
        return None if (index := self.side.aside.words[0]) < 0 else index

    def hit_count(self, watcher: Watcher, cell: int = 0) -> int:
        return self._main.watch.words[self._counter(watcher, cell)]

    def hits(self, watcher: Watcher, cell: int = 0) -> list[Position]:
        """The least hits, as many as the watcher keeps."""
        counter, words = self._counter(watcher, cell), self._main.watch.words
        positions = words[counter + 1 : counter + 1 + min(words[counter], watcher.keep)]
        return [Position(each >> PARENT_SHIFT, _ordinal(each)) for each in positions]

    def cells_hit(self, watcher: Watcher) -> list[int]:
        start, step = self._counter(watcher, 0), 1 + watcher.keep
        counters = self._main.watch.words[start : start + watcher.length * step : step]
        return [cell for cell, count in enumerate(counters) if count]

    def _counter(self, watcher: Watcher, cell: int) -> int:
        return self._offsets[self.system.watchers.index(watcher)] + cell * (1 + watcher.keep)

    def windows(self) -> range:
        return range(0, max(self.shape.ordinals, 1), self.shape.window)

    @staticmethod
    def _expand(space: Workspace, code: jit.Compiled, *arguments: int) -> int:
        return code.call("expand", space.block.address, *arguments)

    def expand_again(self, first: int, count: int, start: int, listing: Listing) -> int:
        """Fills the side buffer from stored states of one chunk, and gives the number of entries."""
        return self._expand(self.side, self.code, self.store.address(first), first, count, start, listing)

    def accepts_a_step(self, index: int) -> bool:
        for start in self.windows():
            self.expand_again(index, 1, start, Listing.SUCCESSORS)
        return bool(self.side.control[Field.ACCEPTED])

    def _successors(self, index: int) -> Iterator[bytes]:
        for start in self.windows():
            entries = self.expand_again(index, 1, start, Listing.SUCCESSORS)
            yield self.side.buffer.bytes[: entries * self.shape.entry_bytes]

    def _entries(self, listed: bytes) -> list[int]:
        from_bytes = int.from_bytes
        return [from_bytes(state, "little") for (state,) in struct.iter_unpack(f"{8 * self.shape.words}s8x", listed)]

    def step_into(self, index: int) -> Position | None:
        """The step that first found a state; None only if the native code contradicts itself."""
        parent, size = self.store.parent(index), self.shape.entry_bytes
        wanted = self.store.state(index).to_bytes(size - 8, "little")
        for listed in self._successors(parent):
            at = listed.find(wanted)
            while at > 0 and at % size:
                at = listed.find(wanted, at + 1)
            if at >= 0:
                return Position(parent, _ordinal(int.from_bytes(listed[at + size - 8 : at + size], "little")))
        return None

    def path(self, index: int) -> list[Position]:
        """The steps of a state's first shortest path."""
        steps = []
        while index:
            if (step := self.step_into(index)) is None:
                raise Inconsistent(f"state {index} is not a successor of its parent")
            steps.append(step)
            index = step.state
        return steps[::-1]

    def trace(self, state: int) -> Iterator[Traced]:
        """The visit and then each step of any state, stored or not."""
        for start in self.windows():
            yield from self._trace(state, start, self.shape.window)

    def trace_visit(self, state: int) -> Traced:
        return self._trace(state, 0, 0)[0]

    def trace_step(self, state: int, ordinal: int) -> Traced | None:
        return next((step for step in self._trace(state, ordinal, 1) if step.ordinal is not None), None)

    def _trace(self, state: int, start: int, width: int) -> list[Traced]:
        side, words, size = self.side, self.shape.words, self.shape.entry_bytes
        side.state.bytes[:] = state.to_bytes(8 * words, "little")
        side.control[Field.TRACE_WIDTH] = width
        count = self._expand(side, self._plain, side.state.address, 0, 1, start, Listing.TRACE)
        if side.control[Field.NOTES_USED] >= side.control[Field.NOTES_ROOM]:
            side.make_room_for_notes(2 * side.control[Field.NOTES_USED])
            return self._trace(state, start, width)
        positions = side.buffer.words[words : count * (words + 1) : words + 1].tolist()
        ordinals = [None if at & RESULT_MASK == VISIT else (at >> ORDINAL_SHIFT) & ORDINAL_MASK for at in positions]
        results, successors = [at & RESULT_MASK for at in positions], self._entries(side.buffer.bytes[: count * size])
        written, ends = side.notes.bytes, side.aside.words[:count].tolist()
        notes = [written[8 * begin : 8 * end] for begin, end in pairwise([0, *ends])]
        return list(map(Traced, ordinals, results, successors, notes, side.labels.words))

    def read_notes(self, notes: bytes) -> Iterator[tuple[int | Watcher, list[int]]]:
        """Each note's tag and values; for a hit, the watcher and its cell."""
        words, at = memoryview(notes).cast("q").tolist(), 0
        while at < len(words):
            tag, length = words[at : at + 2]
            yield tag if tag >= 0 else self.system.watchers[-1 - tag], words[at + 2 : at + 2 + length]
            at += 2 + length


def _ordinal(position: int) -> int | None:
    return None if position & RESULT_MASK == VISIT else (position >> ORDINAL_SHIFT) & ORDINAL_MASK
