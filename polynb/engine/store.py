"""The memory of a search: states and parents in chunks that never move, and the table over them."""

from __future__ import annotations

import gc
from collections.abc import Callable, Iterator

from polynb.engine.control import Field, Shape
from polynb.engine.memory import Block, require_headroom

MOST_STATES = 2**31 - 2
CHUNK_BYTES = 8 * 2**20
CHUNKS_OF_A_LARGE_SEARCH = 2
FIRST_TABLE_BITS = 10
# Small tables grow fourfold, since memory is then cheap and rehashing is not.
SMALL_TABLE_BITS = 22
# With an allowance this large, a table four times that size is still small.
AMPLE_BYTES = 2**30
MOST_LOAD = 0.72


def chunk_bits(stride: int) -> int:
    return max((CHUNK_BYTES // (stride + 4)).bit_length() - 1, 4)


class Store:
    """`rehash(first, count)` enters at most `most_rehashed` states in the table. `controls` are kept informed."""

    def __init__(
        self,
        shape: Shape,
        controls: list[memoryview],
        rehash: Callable[[int, int], None],
        most_rehashed: int,
        max_bytes: int | None,
    ) -> None:
        self._shape, self._controls = shape, controls
        self._rehash, self._most_rehashed, self._max_bytes = rehash, most_rehashed, max_bytes
        self.chunks: list[Block] = []
        self._unhashed = range(0)
        self._bits = 0
        self._add_chunk()
        self._replace_table(FIRST_TABLE_BITS)

    @property
    def used_bytes(self) -> int:
        return self._bytes_for(self._controls[0][Field.COUNT], self._bits)

    def _bytes_for(self, states: int, bits: int) -> int:
        return states * (self._shape.stride + 4) + (4 << bits)

    def grow(self, states: int, tick: Callable[[], None]) -> None:
        """Makes room for this many states in all, or raises MemoryError."""
        bits = self._bits
        small = SMALL_TABLE_BITS + 2 * (self._max_bytes is None or self._max_bytes >= AMPLE_BYTES)
        while states > MOST_LOAD * 2**bits:
            bits += 2 if bits < small else 1
        if self._max_bytes is not None and self._bytes_for(states, bits) > self._max_bytes:
            raise MemoryError
        while states > len(self.chunks) << self._shape.chunk_bits:
            self._add_chunk()
        if bits > self._bits:
            self._replace_table(bits)
        self.finish_rehashing(tick)

    def finish_rehashing(self, tick: Callable[[], None] = lambda: None) -> None:
        while self._unhashed:
            self._rehash(self._unhashed.start, min(len(self._unhashed), self._most_rehashed))
            self._unhashed = self._unhashed[self._most_rehashed :]
            tick()

    def _add_chunk(self) -> None:
        size = self._shape.parents_offset + (4 << self._shape.chunk_bits)
        if len(self.chunks) == CHUNKS_OF_A_LARGE_SEARCH:
            gc.collect()  # earlier searches may be held only by cycles, which Python has no reason to hurry over
        require_headroom(size)
        chunks = [*self.chunks, Block(size, huge=bool(self.chunks))]
        directory = Block(8 * len(chunks))
        for number, chunk in enumerate(chunks):
            directory.words[number] = chunk.address
        self.chunks, self._directory = chunks, directory
        self._publish(Field.CHUNKS, directory.address)

    def _replace_table(self, bits: int) -> None:
        # The old table goes before the new one is touched: it is rebuilt from the states.
        require_headroom(4 << bits, resident=(4 << bits) - (4 << self._bits))
        self._table, self._bits = Block(4 << bits, huge=True), bits
        self._unhashed = range(self._controls[0][Field.COUNT])
        self._publish(Field.TABLE, self._table.address)
        self._publish(Field.TABLE_BITS, bits)

    def _publish(self, field: Field, value: int) -> None:
        room = min(len(self.chunks) << self._shape.chunk_bits, int(MOST_LOAD * 2**self._bits))
        if self._max_bytes is not None:
            room = min(room, max(1, (self._max_bytes - (4 << self._bits)) // (self._shape.stride + 4)))
        for control in self._controls:
            control[field], control[Field.ROOM] = value, room

    def place(self, index: int) -> tuple[Block, int]:
        """A state's chunk, and its number there."""
        return self.chunks[index >> self._shape.chunk_bits], index & ((1 << self._shape.chunk_bits) - 1)

    def address(self, index: int) -> int:
        chunk, number = self.place(index)
        return chunk.address + number * self._shape.stride

    def state(self, index: int) -> int:
        (chunk, number), stride = self.place(index), self._shape.stride
        return int.from_bytes(chunk.bytes[number * stride : (number + 1) * stride], "little")

    def parent(self, index: int) -> int:
        chunk, number = self.place(index)
        start = self._shape.parents_offset + 4 * number
        return int.from_bytes(chunk.bytes[start : start + 4], "little")

    def runs(self, start: int, stop: int, most: int) -> Iterator[tuple[int, int]]:
        """Splits a range of states into runs, as (first, count), that each lie in one chunk."""
        while start < stop:
            count = min(stop - start, most, (1 << self._shape.chunk_bits) - self.place(start)[1])
            yield start, count
            start += count
