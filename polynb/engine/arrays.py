"""A finished search as NumPy arrays: values of its states, and its edges."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from polynb.engine import jit
from polynb.engine.control import ORDINAL_MASK, ORDINAL_SHIFT, PARENT_SHIFT, RESULT_MASK, Listing
from polynb.engine.expansion import observe_text
from polynb.engine.ir import Expr
from polynb.engine.kernel import SIEVE_BITS, sift_text
from polynb.engine.memory import Block as Memory
from polynb.engine.search import Search, Tick
from polynb.engine.system import Block, Result, Slots

Array = NDArray[Any]
_WORTH_OPTIMISING = 500_000


class Edges(NamedTuple):
    """Steps of some states, in search order, bar the rejected ones. A cut step's target is -1."""

    sources: Array
    ordinals: Array
    accepted: Array
    targets: Array
    labels: Array
    first: int
    tried: Array  # for each state from `first`: its steps in this window, the rejected too


def observe(search: Search, prelude: Block, condition: Expr) -> Array:
    """Whether `condition` holds, after `prelude`, in each state."""
    if condition.fixed:
        return np.full(search.count, bool(condition.low))
    holds = np.empty(search.count, np.bool_)
    for first, rows in observe_bytes(search, prelude, [condition]):
        holds[first : first + len(rows)] = rows[:, 0]
    return holds


def observe_bytes(search: Search, prelude: Block, values: list[Expr]) -> Iterator[tuple[int, Array]]:
    """For each run of states: its first, and a row of these values, which must fit a byte, for each state."""
    text = observe_text(search.system, search.layout, search.shape, prelude, values)
    code = jit.compile_text(text, search.count * len(values) > _WORTH_OPTIMISING)
    for first, count in search.store.runs(0, search.count, 2**16):
        rows = np.empty((count, len(values)), np.uint8)
        code.call("observe", search.store.address(first), count, rows.ctypes.data)
        yield first, rows


def column(search: Search, slots: Slots, index: int) -> Array:
    """One slot of each state, less its `low`, in the narrowest type that holds it."""
    place = search.layout.places[slots]
    word, shift = divmod(place.bit(index), 64)
    values = np.empty(search.count, np.min_scalar_type(-(slots.high - slots.low) - 1))
    for first, count in search.store.runs(0, search.count, 2**16):
        chunk, number = search.store.place(first)
        stride = search.shape.stride
        words: Array = np.ndarray((count,), "<u8", chunk.bytes, number * stride + 8 * word, (stride,))
        values[first : first + count] = (words >> np.uint64(shift)) & np.uint64((1 << place.width) - 1)
    return values


def _batches(search: Search, tick: Tick, stop: int) -> Iterator[tuple[int, int, int]]:
    search.store.finish_rehashing(tick)
    for first, count in search.store.runs(0, stop, search.most_in_batch):
        for start in search.windows():
            tick()
            yield first, count, search.expand_again(first, count, start, Listing.EDGES)


def _listed(search: Search, entries: int) -> Array:
    width = search.shape.words + 1
    return np.frombuffer(search.side.buffer.bytes, np.int64, entries * width).reshape(entries, width)


def edges(search: Search, tick: Tick) -> Iterator[Edges]:
    for first, count, entries in _batches(search, tick, search.count):
        search.code.call("locate", search.side.block.address, entries)
        positions = _listed(search, entries)[:, -1]
        results = positions & RESULT_MASK
        targets = np.frombuffer(search.side.aside.bytes, np.int64, entries).astype(np.int32)
        targets[results == Result.CUT] = -1
        yield Edges(
            (positions >> PARENT_SHIFT).astype(np.int32),
            ((positions >> ORDINAL_SHIFT) & ORDINAL_MASK).astype(np.int32),
            results != Result.CONSUMED,
            targets,
            np.frombuffer(search.side.labels.bytes, np.int64, entries).copy(),
            first,
            np.frombuffer(search.side.summaries.bytes, np.int64, count) >> 1,
        )


def masked_edges(search: Search, mask: int, wanted: Array, tick: Tick) -> tuple[set[tuple[int, int, int]], Array]:
    """The distinct (source, label, target) of the wanted states' steps, with states seen through `mask`.

    Also whether each wanted state accepts a step.
    """
    words = search.shape.words
    code = jit.compile_text(sift_text(search.shape), search.optimised)
    bits, sieve = Memory(8 * words), Memory((8 * (2 * words + 1)) << SIEVE_BITS)
    bits.bytes[:] = mask.to_bytes(8 * words, "little")
    wanted = np.ascontiguousarray(wanted, np.bool_)
    found, accepts = set(), np.zeros(search.count, np.bool_)
    stop = search.count - int(wanted[::-1].argmax()) if wanted.any() else 0
    for first, count, entries in _batches(search, tick, stop):
        accepts[first : first + count] = np.frombuffer(search.side.summaries.bytes, np.int64, count) & 1
        kept = code.call("sift", search.side.block.address, entries, bits.address, sieve.address, wanted.ctypes.data)
        for entry, label in zip(_listed(search, kept), search.side.labels.words, strict=False):
            source, target = search.store.state(int(entry[-1]) >> PARENT_SHIFT), entry[:-1].tobytes()
            found.add((source & mask, label, int.from_bytes(target, "little") & mask))
    return found, accepts
