"""What Python and the native code share: the control block, and the format of a listed step."""

from __future__ import annotations

from enum import IntEnum, auto
from typing import NamedTuple

from polynb.engine.assembly import Cell, Code, Value, Word


class Field(IntEnum):
    """Words of the control block."""

    COUNT = 0  # states stored
    HEAD = auto()  # the next state to expand
    RESUME = auto()  # its next ordinal, when a state has more steps than the buffer holds
    ACCEPTED = auto()  # whether its earlier steps included an accepted one
    PENDING = auto()  # entries in the buffer that wait for room
    ROOM = auto()  # states that storage and table can take before they grow
    LIMIT = auto()
    OVER_LIMIT = auto()
    BATCH = auto()
    TRANSITIONS = auto()
    DEPTH = auto()
    DEPTH_END = auto()  # the first state that is deeper than DEPTH
    TABLE = auto()
    TABLE_BITS = auto()
    CHUNKS = auto()
    BUFFER = auto()
    ASIDE = auto()  # a word for each entry: its hash, its target, or where its notes end
    LABELS = auto()  # a word for each entry, unless only successors are listed
    SUMMARIES = auto()  # a word for each state of the batch: steps tried * 2 + whether one was accepted
    WATCH = auto()
    TRACE_WIDTH = auto()  # how many ordinals a trace covers
    NOTES = auto()
    NOTES_ROOM = auto()
    NOTES_USED = auto()
    RECENT = auto()  # states that were listed lately, by their hash


class Listing(IntEnum):
    """Which steps `expand` puts in the buffer."""

    NOTHING = 0  # states are visited, and no step is tried
    SUCCESSORS = 1  # those that lead to another state
    EDGES = 2  # all but the rejected
    TRACE = 3  # all, with their notes, after one entry for the visit


class Status(IntEnum):
    DONE = 0
    PAUSED = 1
    NEEDS_ROOM = 2
    OVER_LIMIT = 3


# An entry is a state's words and then one more: parent, ordinal and result, from the high bits down.
PARENT_SHIFT, ORDINAL_SHIFT = 32, 3
ORDINAL_MASK, RESULT_MASK = 2**29 - 1, 7
VISIT = 7  # in place of a result
RECENT_BYTES = 2**17


class Shape(NamedTuple):
    """The sizes that generated code is specialised for."""

    words: int
    stride: int  # bytes of a stored state
    ordinals: int
    window: int  # the most ordinals of one state that are expanded at once
    chunk_bits: int

    @property
    def entry_bytes(self) -> int:
        return 8 * (self.words + 1)

    @property
    def recent_bits(self) -> int:
        return max((RECENT_BYTES // (8 * self.words)).bit_length() - 1, 1)

    @property
    def parents_offset(self) -> int:
        """In a chunk. The gap lets the last state be read and written as whole words."""
        return (self.stride << self.chunk_bits) + 8

    def stored_word(self, code: Code, address: Word, number: Value) -> Word:
        word = code.at(address)[number].get()
        spare_bytes = 8 * self.words - self.stride
        if spare_bytes == 0 or (isinstance(number, int) and number < self.words - 1):
            return word
        last = (1 << 8 * (8 - spare_bytes)) - 1
        return word & (last if isinstance(number, int) else code.select(number < self.words - 1, -1, last))


def control_of(code: Code) -> Cell:
    """Every native function takes the control block first."""
    return code.at(code.parameters[0])
