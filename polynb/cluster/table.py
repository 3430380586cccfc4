"""The engine's store and kernels, worked with arrays of entries."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from polynb.cluster.plan import Array, Plan
from polynb.engine import jit
from polynb.engine.control import PARENT_SHIFT, Field, Shape
from polynb.engine.search import Workspace
from polynb.engine.store import MOST_STATES, Store


def entries_of(states: Iterable[int], shape: Shape) -> Array:
    packed = bytearray().join(state.to_bytes(shape.entry_bytes, "little") for state in states)
    return np.frombuffer(packed, np.uint64).reshape(-1, shape.words + 1)


def states_of(entries: Array) -> list[int]:
    packed, size = entries.tobytes(), 8 * entries.shape[1]
    return [int.from_bytes(packed[at : at + size - 8], "little") for at in range(0, len(packed), size)]


def parents_of(entries: Array) -> Array:
    return entries[:, -1].view(np.int64) >> PARENT_SHIFT


class _NumberedStore(Store):
    """Its allowance also covers each state's global number."""

    def _bytes_for(self, states: int, bits: int) -> int:
        return super()._bytes_for(states, bits) + 4 * states

    def allow(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes


class Table:
    def __init__(self, plan: Plan, code: jit.Compiled) -> None:
        self.shape, self.most = plan.shape, plan.buffer_entries
        self.space = space = Workspace(plan.shape, self.most, sum(n * (1 + keep) for n, keep in plan.watchers))
        self.control = space.control
        self.control[Field.LIMIT] = MOST_STATES
        # The store must not refer back to the table, or its memory would wait for the cycle collector.
        self._code = current = [code]

        def rehash(first: int, count: int) -> None:
            current[0].call("rehash", space.block.address, first, count)

        self.store = _NumberedStore(plan.shape, [self.control], rehash, self.most, None)

    @property
    def count(self) -> int:
        return self.control[Field.COUNT]

    @property
    def code(self) -> jit.Compiled:
        return self._code[0]

    @code.setter
    def code(self, code: jit.Compiled) -> None:
        self._code[0] = code

    def call(self, name: str, *arguments: int) -> int:
        return self.code.call(name, self.space.block.address, *arguments)

    def _call_on(self, name: str, entries: Array) -> None:
        entries = np.ascontiguousarray(entries)
        self.control[Field.BUFFER] = entries.ctypes.data
        try:
            self.call(name, len(entries))
        finally:
            self.control[Field.BUFFER] = self.space.buffer.address

    def insert(self, entries: Array) -> None:
        """Stores the new ones in order, or raises MemoryError."""
        at = 0
        while at < len(entries):
            # Room is made as if each were new, so a small table takes few at a time.
            part = entries[at : at + min(self.most, max(self.count // 16, 256))]
            self.store.grow(self.count + len(part), lambda: None)
            self._call_on("insert", part)
            at += len(part)

    def locate(self, entries: Array) -> Array:
        """The index of each, or -1."""
        found = np.empty(len(entries), np.int64)
        for at in range(0, len(entries), self.most):
            self._call_on("locate", part := entries[at : at + self.most])
            found[at : at + len(part)] = np.frombuffer(self.space.aside.bytes, np.int64, len(part))
        return found

    def parents(self, start: int, stop: int) -> Iterator[Array]:
        """Views that can be written."""
        for first, count in self.store.runs(start, stop, MOST_STATES):
            chunk, number = self.store.place(first)
            yield np.frombuffer(chunk.bytes, np.uint32, count, self.shape.parents_offset + 4 * number)

    def entries(self, indices: Array) -> Array:
        """Stored states, each with its parent."""
        shape, length = self.shape, 1 << self.shape.chunk_bits
        entries = np.zeros((len(indices), shape.words + 1), np.uint64)
        states: Array = np.ndarray(len(indices), f"V{shape.stride}", entries, strides=shape.entry_bytes)
        chunks = indices >> shape.chunk_bits
        for number in np.flatnonzero(np.bincount(chunks)):
            here, chunk = np.flatnonzero(chunks == number), self.store.chunks[number].bytes
            places = indices[here] & (length - 1)
            states[here] = np.frombuffer(chunk, states.dtype, length)[places]
            parents = np.frombuffer(chunk, np.uint32, length, shape.parents_offset)[places]
            entries[here, -1] = parents.astype(np.uint64) << PARENT_SHIFT
        return entries
