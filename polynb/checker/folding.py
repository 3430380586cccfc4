"""Groups a search's states by some of their fields, working on the engine's arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polynb.checker.space import StateSpace
from polynb.encoding.fields import Cell
from polynb.engine import arrays
from polynb.engine.arrays import Array
from polynb.engine.search import Search
from polynb.model.types import State

_MOST_DIRECT_KEYS = 2**22


class Group(NamedTuple):
    values: State
    count: int  # type: ignore[assignment]
    first: int
    terminal: int
    deadlocked: int
    violating: int


class Fold(NamedTuple):
    groups: tuple[Group, ...]
    edges: tuple[tuple[int, int, str], ...]
    total_groups: int


def matching(space: StateSpace, within: State) -> Array:
    matches = np.ones(space.count, np.bool_)
    for name, value in within.items():
        for (slots, index), number in space.numbers(name, value):
            matches &= arrays.column(space.search, slots, index) == number - slots.low
    return matches


def fold(space: StateSpace, by: Sequence[str], within: State, limit: int) -> Fold:
    search = space.search
    keys, key_count = _keys(search, [cell for name in by for cell in space.cells(name)])
    keys[~matching(space, within)] = key_count
    first = np.full(key_count + 1, search.count, np.int32)
    first[keys[::-1]] = np.arange(search.count - 1, -1, -1, dtype=np.int32)  # the last write wins
    present = np.flatnonzero(first[:key_count] < search.count)
    shown = present[np.argsort(first[present])][:limit]
    is_shown = np.zeros(key_count + 1, np.bool_)
    is_shown[shown] = True

    mask = search.layout.mask(cell for name in (*by, *within) for cell in space.cells(name))
    looks, accepts = arrays.masked_edges(search, mask, is_shown[keys], lambda: None)
    numbers = {search.store.state(int(first[key])) & mask: number for number, key in enumerate(shown)}
    actions = {label: space.action(label) for label in {label for _, label, _ in looks}}
    ordered = sorted((numbers[a], numbers[b], label) for a, label, b in looks if b in numbers)
    edges = tuple(dict.fromkeys((a, b, actions[label]) for a, b, label in ordered))

    prelude, *conditions = space.conditions()
    terminal, must_move, violating = (arrays.observe(search, prelude, each) for each in conditions)
    deadlocked = must_move & ~accepts
    tallies = [
        np.bincount(each, minlength=key_count + 1) for each in (keys, keys[terminal], keys[deadlocked], keys[violating])
    ]
    groups = []
    for key in shown:
        state, (count, *marked) = space.state(int(first[key])), (int(tally[key]) for tally in tallies)
        groups.append(Group({name: space.value(state, name) for name in by}, count, int(first[key]), *marked))
    return Fold(tuple(groups), edges, len(present))


def _keys(search: Search, cells: list[Cell]) -> tuple[Array, int]:
    """A number for each state, equal where the cells are; and how many numbers there may be."""
    keys: Array = np.zeros(search.count, np.int32)
    count = 1
    for slots, index in cells:
        column, size = arrays.column(search, slots, index), slots.high - slots.low + 1
        if count * size <= _MOST_DIRECT_KEYS:
            keys, count = keys * np.int32(size) + column.astype(np.int32), count * size
            continue
        values, column = np.unique(column, return_inverse=True)
        pairs, keys = np.unique(keys.astype(np.int64) * len(values) + column, return_inverse=True)
        keys, count = keys.astype(np.int32), len(pairs)
    return keys, count
