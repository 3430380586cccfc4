"""Searches of a directed graph. Each follows a node's edges in the order given, so both kinds give the same answers."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from polynb.checker.budget import load_array_libraries
from polynb.engine.arrays import Array

# Up to this many nodes and edges, searching in Python is far quicker than importing SciPy.
SMALL_SIZE = 5_000


def digraph(sources: Array, targets: Array, count: int) -> SmallDigraph | LargeDigraph:
    """`sources` is sorted."""
    starts = np.zeros(count + 1, np.int32 if len(sources) < 2**31 else np.int64)
    np.cumsum(np.bincount(sources, minlength=count), out=starts[1:])
    return (SmallDigraph if count + len(targets) <= SMALL_SIZE else LargeDigraph)(starts, targets)


class SmallDigraph:
    def __init__(self, starts: Array, targets: Array) -> None:
        listed = targets.tolist()
        self._successors: list[list[int]] = [listed[start:stop] for start, stop in pairwise(starts.tolist())]

    def breadth_first(self, start: int) -> tuple[Array, Array]:
        """The nodes in the order reached, and the predecessor of each that has one."""
        order, before = [start], [-1] * len(self._successors)
        for node in order:
            for target in self._successors[node]:
                if before[target] < 0 and target != start:
                    before[target] = node
                    order.append(target)
        return np.array(order, np.int32), np.array(before, np.int32)

    def depth_first(self, start: int) -> Array:
        return np.array([node for node, entering in _descend(self._successors, start, set()) if entering], np.int32)

    def strong_components(self) -> tuple[int, Array]:
        """How many there are, and each node's. This is Kosaraju's algorithm."""
        nodes, seen = range(len(self._successors)), set[int]()
        finished = [node for root in nodes for node, entering in _descend(self._successors, root, seen) if not entering]
        predecessors: list[list[int]] = [[] for _ in nodes]
        for node in nodes:
            for target in self._successors[node]:
                predecessors[target].append(node)
        count, component, seen = 0, np.empty(len(nodes), np.int32), set()
        for root in reversed(finished):
            if members := [node for node, entering in _descend(predecessors, root, seen) if entering]:
                component[members] = count
                count += 1
        return count, component


def _descend(successors: list[list[int]], root: int, seen: set[int]) -> Iterator[tuple[int, bool]]:
    """Each unseen node, depth first: with True as it is entered, and with False as it is left."""
    if root in seen:
        return
    seen.add(root)
    yield root, True
    stack = [(root, iter(successors[root]))]
    while stack:
        for target in stack[-1][1]:
            if target not in seen:
                seen.add(target)
                yield target, True
                stack.append((target, iter(successors[target])))
                break
        else:
            yield stack.pop()[0], False


class LargeDigraph:
    def __init__(self, starts: Array, targets: Array) -> None:
        load_array_libraries("scipy.sparse.csgraph")
        from scipy.sparse import csgraph, csr_array

        self._searches = csgraph
        self._matrix = csr_array((np.ones(len(targets)), targets, starts), shape=(len(starts) - 1,) * 2)

    def breadth_first(self, start: int) -> tuple[Array, Array]:
        order, before = self._searches.breadth_first_order(self._matrix, start)
        return order, before

    def depth_first(self, start: int) -> Array:
        order: Array = self._searches.depth_first_order(self._matrix, start, return_predecessors=False)
        return order

    def strong_components(self) -> tuple[int, Array]:
        """This reorders the edges, so no other search may follow it."""
        self._matrix.sum_duplicates()  # SciPy's components hang on duplicate edges
        count, component = self._searches.connected_components(self._matrix, connection="strong")
        return count, component
