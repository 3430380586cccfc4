"""Groups a search's states by some of their fields, working on the engine's arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polynb.checker.machine_run import MachineRun
from polynb.encoding.alone import ONLY
from polynb.encoding.fields import Cell
from polynb.engine import arrays, ir
from polynb.engine.arrays import Array
from polynb.engine.search import Search
from polynb.engine.system import Block
from polynb.model.machines import Safety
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


def matching(run: MachineRun, within: State) -> Array:
    matches = np.ones(run.search.count, np.bool_)
    for (slots, index), number in run.main.fields.encode(within):
        matches &= arrays.column(run.search, slots, index) == number - slots.low
    return matches


def fold(run: MachineRun, by: Sequence[str], within: State, limit: int) -> Fold:
    search, main = run.search, run.main
    keys, key_count = _keys(search, [cell for name in by for cell in main.fields.cells(name)])
    keys[~matching(run, within)] = key_count
    first = np.full(key_count + 1, search.count, np.int32)
    first[keys[::-1]] = np.arange(search.count - 1, -1, -1, dtype=np.int32)  # the last write wins
    present = np.flatnonzero(first[:key_count] < search.count)
    shown = present[np.argsort(first[present])][:limit]
    is_shown = np.zeros(key_count + 1, np.bool_)
    is_shown[shown] = True

    mask = search.layout.mask(cell for name in (*by, *within) for cell in main.fields.cells(name))
    looks, accepts = arrays.masked_edges(search, mask, is_shown[keys], lambda: None)
    numbers = {search.store.state(int(first[key])) & mask: number for number, key in enumerate(shown)}
    actions = {ordinal: main.input(ordinal).action for ordinal in {ordinal for _, ordinal, _ in looks}}
    ordered = sorted((numbers[a], numbers[b], ordinal) for a, ordinal, b in looks if b in numbers)
    edges = tuple(dict.fromkeys((a, b, actions[ordinal]) for a, b, ordinal in ordered))

    terminal, violating = _marks(run)
    deadlocked = ~(accepts | terminal | run.machine.service)
    tallies = [
        np.bincount(each, minlength=key_count + 1) for each in (keys, keys[terminal], keys[deadlocked], keys[violating])
    ]
    groups = []
    for key in shown:
        state, (count, *marked) = run.narrator.state(int(first[key])), (int(tally[key]) for tally in tallies)
        groups.append(Group({name: state[name] for name in by}, count, int(first[key]), *marked))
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


def _marks(run: MachineRun) -> tuple[Array, Array]:
    ending, judging = Block(), Block()
    broken = (
        each.body
        for each in run.machine.properties
        if isinstance(each, Safety) and each.kind == "invariant"
        if run.first("broken", each.name)
    )
    violates = ~ir.all_of(map(run.main.reader(judging).scalar, broken))
    terminal = run.main.steps.terminal(ending, ONLY)
    return arrays.observe(run.search, ending, terminal), arrays.observe(run.search, judging, violates)
