"""Finds a fair cycle that avoids a goal, and builds its lasso.

The graph comes from expanding a finished search again. Rejected steps are loops, and are only counted.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from polynb.checker.digraphs import digraph
from polynb.engine import arrays
from polynb.engine.arrays import Array
from polynb.engine.memory import require_headroom
from polynb.engine.search import Position, Search, Tick
from polynb.engine.system import Result

# The most that the arrays below hold at once.
BYTES_AN_EDGE, BYTES_A_STATE = 80, 64


class Family(NamedTuple):
    """Fairness groups that share no step. `group_of(labels)` numbers each edge's group, or gives -1."""

    group_of: Callable[[Array], Array]
    name: Callable[[int], str]
    size: int = 1
    any_result: bool = False  # a rejected step takes the group too


class Fairness(NamedTuple):
    name: str
    status: Literal["taken", "disabled"]
    step: int


class Lasso(NamedTuple):
    """A step with no ordinal stands for the loop of a state that has no step at all."""

    steps: list[Position]
    cycle: int
    fairness: list[Fairness]


class Graph:
    def __init__(self, search: Search, max_bytes: int, tick: Tick) -> None:
        self.search, self.tick, self.count = search, tick, search.count
        parts, tried, size = [], np.zeros(self.count, np.int32), BYTES_A_STATE * self.count
        for edges in arrays.edges(search, tick):
            parts.append(edges[:5])
            tried[edges.first : edges.first + len(edges.tried)] += edges.tried
            size += BYTES_AN_EDGE * len(edges.sources)
            if size + search.store.used_bytes > max_bytes:
                raise MemoryError
        require_headroom(size)
        columns = map(np.concatenate, zip(*parts, strict=True))
        self.sources, self.ordinals, self.accepted, self.targets, self.labels = columns
        self.has_cut = bool((self.targets < 0).any())
        self.idles = (tried > np.bincount(self.sources, minlength=self.count)) | (tried == 0)

    def lasso(self, trigger: Array | None, goal: Array, families: Sequence[Family]) -> Lasso | None:
        """`trigger` is None for `eventually`."""
        in_region = self._region(trigger, goal)
        region = in_region[self.sources] & in_region[self.targets]
        graph = digraph(self.sources[region], self.targets[region], self.count)
        self.tick()
        count, component = graph.strong_components()
        inside = region & (component[self.sources] == component[self.targets])
        fair = np.zeros(count, np.bool_)
        fair[component[self.sources[inside]]] = fair[component[self.idles & in_region[:-1]]] = True
        sizes = np.bincount(component)
        for family in families:
            self.tick()
            fair[self._unfair(family, component, sizes, inside, fair)] = False
        if not fair.any():
            return None
        edges, entry = self._prefix(trigger, goal, fair[component])
        return _Cycle(self, component == component[entry], entry).close([self.step(edge) for edge in edges], families)

    def _region(self, trigger: Array | None, goal: Array) -> Array:
        """The states where the goal can be owed. A cut step's target, -1, reads an extra place that is false."""
        open_ = np.append(~goal, False)
        starts = np.flatnonzero(open_[:1] if trigger is None else trigger & ~goal).astype(np.int32)
        kept = open_[self.sources] & open_[self.targets]
        sources = np.concatenate([self.sources[kept], np.full(len(starts), self.count, np.int32)])
        graph = digraph(sources, np.concatenate([self.targets[kept], starts]), self.count + 1)
        region = np.zeros(self.count + 1, np.bool_)
        region[graph.breadth_first(self.count)[0][1:]] = True
        return region

    def step(self, edge: int) -> Position:
        return Position(int(self.sources[edge]), int(self.ordinals[edge]))

    def groups(self, family: Family, edges: Array) -> Array:
        group = family.group_of(self.labels[edges])
        return group if family.any_result else np.where(self.accepted[edges], group, -1)

    def _unfair(self, family: Family, component: Array, sizes: Array, inside: Array, candidates: Array) -> Array:
        """The components where some group is enabled in each state, yet taken by no edge."""
        edges = np.flatnonzero(candidates[component][self.sources])
        group = self.groups(family, edges)
        edges, group = edges[group >= 0], group[group >= 0].astype(np.int64)
        sources = self.sources[edges].astype(np.int64)
        enabled = _distinct(sources << 31 | group)[0]
        pairs, states = _distinct(component[enabled >> 31].astype(np.int64) << 31 | enabled & (2**31 - 1))
        always = pairs[states == sizes[pairs >> 31]]
        taken = (component[sources].astype(np.int64) << 31 | group)[inside[edges]]
        unfair: Array = always[~np.isin(always, _distinct(taken)[0], assume_unique=True)] >> 31
        return unfair

    def _prefix(self, trigger: Array | None, goal: Array, fair: Array) -> tuple[list[int], int]:
        """Searches the states paired with a flag, that the goal is owed. Node `count + s` is `s` with the flag set."""
        count, real = self.count, self.targets >= 0
        sources, targets = self.sources[real], self.targets[real]
        arms = np.zeros(count, np.bool_) if trigger is None else trigger & ~goal
        start = count * int(not goal[0] if trigger is None else arms[0])
        product = digraph(
            np.concatenate([sources, sources + np.int32(count)]),
            np.concatenate([targets + arms[targets] * np.int32(count), targets + ~goal[targets] * np.int32(count)]),
            2 * count,
        )
        self.tick()
        order, before = product.breadth_first(start)
        ends = order[(order >= count) & fair[order % count]]
        return self.edges_along([node % count for node in _route(before, start, int(ends[0]))]), int(ends[0]) - count

    def leaving(self, state: int) -> Array:
        return np.arange(*np.searchsorted(self.sources, np.array([state, state + 1], np.int32)))

    def edges_along(self, states: list[int]) -> list[int]:
        pairs = ((self.leaving(source), target) for source, target in pairwise(states))
        return [int(edges[self.targets[edges] == target][0]) for edges, target in pairs]


class _Cycle:
    """Walks a fair component from its entry, visiting a witness of each group's fairness."""

    def __init__(self, graph: Graph, members: Array, entry: int) -> None:
        self.graph, self.entry, self.at = graph, entry, entry
        self.leaving = np.flatnonzero(members[graph.sources])
        self.inside = np.append(members, False)[graph.targets[self.leaving]]
        edges = self.leaving[self.inside]
        self.inner = digraph(graph.sources[edges], graph.targets[edges], graph.count)
        self.listed = self.inner.depth_first(entry)[::-1]
        self.rank = np.zeros(graph.count, np.int32)
        self.rank[self.listed] = np.arange(len(self.listed))
        self.edges: list[int] = []

    def close(self, prefix: list[Position], families: Sequence[Family]) -> Lasso:
        fairness = []
        for family in families:
            groups = self.graph.groups(family, self.leaving)
            for group in range(family.size):
                self.graph.tick()
                fairness.append(Fairness(family.name(group), *self._visit(groups == group)))
        self._walk(self.entry)
        cycle = [self.graph.step(edge) for edge in self.edges] or self._shortest()
        shown = [each._replace(step=len(prefix) + each.step % len(cycle)) for each in fairness]
        return Lasso(prefix + cycle, len(prefix), shown)

    def _visit(self, in_group: Array) -> tuple[Literal["taken", "disabled"], int]:
        sources, taking = self.graph.sources, self.leaving[in_group & self.inside]
        if len(taking):
            edge = int(taking[self.rank[sources[taking]].argmin()])
            self._walk(int(sources[edge]))
            self.edges.append(edge)
            self.at = int(self.graph.targets[edge])
            return "taken", len(self.edges) - 1
        enabled = np.zeros(len(self.listed), np.bool_)
        enabled[self.rank[sources[self.leaving[in_group]]]] = True
        self._walk(int(self.listed[enabled.argmin()]))
        return "disabled", len(self.edges)

    def _walk(self, target: int) -> None:
        if target != self.at:
            _, before = self.inner.breadth_first(self.at)
            self.edges += self.graph.edges_along(_route(before, self.at, target))
            self.at = target

    def _shortest(self) -> list[Position]:
        graph, search = self.graph, self.graph.search
        state = search.store.state(self.entry)
        steps = [step for step in search.trace(state) if step.ordinal is not None]
        loops = (step.ordinal for step in steps if step.result != Result.CUT and step.successor == state)
        if (ordinal := next(loops, None)) is not None or not steps:
            return [Position(self.entry, ordinal)]
        order, before = self.inner.breadth_first(self.entry)
        last = order[np.isin(order, graph.sources[graph.targets == self.entry])][0]
        return [graph.step(edge) for edge in graph.edges_along([*_route(before, self.entry, int(last)), self.entry])]


def _distinct(keys: Array) -> tuple[Array, Array]:
    """With counts, NumPy sorts, which on millions of keys is far faster than its hashing."""
    return np.unique(keys, return_counts=True)


def _route(before: Array, start: int, end: int) -> list[int]:
    nodes = [end]
    while nodes[-1] != start:
        nodes.append(int(before[nodes[-1]]))
    return nodes[::-1]
