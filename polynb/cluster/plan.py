"""What every worker is told of a search, and how far it has come."""

from __future__ import annotations

from typing import Any, NamedTuple

from msgspec import Struct
from numpy.typing import NDArray

from polynb.engine.control import Shape

# Entries are rows of 64-bit words, as the engine lists them: a state, then its position.
Array = NDArray[Any]

MOST_ROUND_ENTRIES = 2**19
LEAST_ROUND_ENTRIES = 64
BUFFERS_SHARE = 8  # buffers take at most one part in this many of an allowance
# These keep a round and a leap to about a tenth of a second.
ROUND_STEPS_A_WORKER, LEAP_STEPS = 2**24, 2**24


class Sizes(NamedTuple):
    round_entries: int  # the most successors that a worker sends in a round, and the most that it receives
    leap_states: int  # the most states that a leap looks ahead; 0 for no leaps

    @classmethod
    def within(cls, max_bytes: int, shape: Shape) -> Sizes:
        unit = 64
        fitting = max_bytes // BUFFERS_SHARE * unit // cls(unit, unit // 4).buffer_bytes(shape)
        # Wide states get fewer entries, so that the buffers stay the same size.
        entries = max(min(fitting, MOST_ROUND_ENTRIES * 2 // (shape.words + 1)), LEAST_ROUND_ENTRIES)
        return cls(entries, entries // 4)

    def buffer_bytes(self, shape: Shape) -> int:
        """Entries are kept as sent and as sorted. Beside them is one round's traffic and ranks, or one leap's table."""
        kept = 2 * self.round_entries * shape.entry_bytes
        a_round = self.round_entries * (shape.entry_bytes + 28)
        a_leap = self.leap_states * (4 * shape.entry_bytes + 96)
        return kept + max(a_round, a_leap)


class Plan(NamedTuple):
    text: str  # of the native code
    shape: Shape
    buffer_entries: int
    batch: int
    most_in_batch: int
    watchers: tuple[tuple[int, int], ...]  # the length of each, and the hits that it keeps
    initial: int
    limit: int  # of states
    max_bytes: int
    sizes: Sizes
    addresses: tuple[str, ...]
    keys: tuple[str, ...]  # of each worker's actor

    @property
    def workers(self) -> int:
        return len(self.addresses)

    @property
    def windows(self) -> range:
        return range(0, max(self.shape.ordinals, 1), self.shape.window)

    def states_of(self, turns: range) -> range:
        """A turn is one window of one state. Turns are numbered in search order."""
        each = len(self.windows)
        return range(turns.start // each, -(-turns.stop // each)) if turns else range(0)

    def lane_entries(self, turns: range) -> int:
        """The most that one worker may send to another. A single turn cannot be split, so it always fits."""
        return max(self.sizes.round_entries // self.workers, self.shape.window if len(turns) == 1 else 1)

    @property
    def most_turns(self) -> int:
        """Of a round. Each of its steps must have a key of 32 bits."""
        steps = min(ROUND_STEPS_A_WORKER * self.workers, 2**30)
        return min(steps // self.shape.window, 2 * self.sizes.round_entries)


class Reached(Struct, frozen=True):
    """All workers agree with this between two rounds."""

    count: int = 1
    turn: int = 0  # the next to take
    transitions: int = 0
    depth: int = 0
    depth_end: int = 1  # the first state that is deeper than `depth`
    over_limit: bool = False
    used_bytes: tuple[int, ...] = ()


class Tally(NamedTuple):
    """A worker's own account, to be added up and checked."""

    states: int
    turns: int
    transitions: int
    used_bytes: int
