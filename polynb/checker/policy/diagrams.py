"""Functions of a table's rows, as reduced ordered decision diagrams (Bryant, 1986).

A row picks one position in each column. A node branches on one column, in runs of neighbouring positions, and a leaf
holds any value. Equal functions are one node, so `a && b && …` over twenty flags takes twenty nodes.
"""

from __future__ import annotations

import operator
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, compress, filterfalse, pairwise
from math import prod
from typing import Any

Node = int
Row = tuple[int, ...]

_STEPS_BETWEEN_TICKS = 20_000
_STEPS_FOR_A_NODE = 8
_STEPS_FOR_A_CALL = 8
_BYTES_FOR_A_NODE = 300
_BYTES_FOR_A_RUN = 16


class TooMuchWork(Exception):
    pass


class Diagrams:
    """`weights` says for each column how many of the table's values each position stands for."""

    def __init__(self, weights: Sequence[Sequence[int]], tick: Callable[[Diagrams], None]) -> None:
        self.bottom = len(weights)  # the level of the leaves
        self.sizes = [len(column) for column in weights]
        self.level: list[int] = []
        self.steps_left = float("inf")
        self._before = [[0, *accumulate(column)] for column in weights]
        self._tick, self._until_tick, self._runs = tick, _STEPS_BETWEEN_TICKS, 0
        self._content: list[Any] = []  # a leaf's value, or the ends of a node's runs and its children
        self._known: dict[object, Node] = {}
        self._joined: dict[object, Node] = {}
        self.true, self.false = self.leaf(True), self.leaf(False)

    @property
    def used_bytes(self) -> int:
        return _BYTES_FOR_A_NODE * (len(self.level) + len(self._joined)) + _BYTES_FOR_A_RUN * self._runs

    def spend(self, steps: int) -> None:
        self.steps_left -= steps
        self._until_tick -= steps
        if self.steps_left < 0:
            raise TooMuchWork
        if self._until_tick < 0:
            self._until_tick = _STEPS_BETWEEN_TICKS
            self._tick(self)

    def leaf(self, value: Any) -> Node:
        kind = type(value)  # 1 equals True
        key = (kind, repr(value) if kind is dict or kind is list else value)
        found = self._known.get(key)
        return self._add(key, self.bottom, value) if found is None else found

    def value(self, leaf: Node) -> Any:
        return self._content[leaf]

    def _add(self, key: object, level: int, content: Any) -> Node:
        self.steps_left -= _STEPS_FOR_A_NODE
        node = self._known[key] = len(self.level)
        self.level.append(level)
        self._content.append(content)
        return node

    def _branch(self, level: int, ends: Sequence[int], children: list[Node]) -> Node:
        self.spend(len(children) + _STEPS_FOR_A_CALL)
        is_last = [*map(operator.ne, children, children[1:]), True]
        runs = tuple(compress(ends, is_last)), tuple(compress(children, is_last))
        if len(runs[0]) == 1:
            return children[0]
        if (found := self._known.get((level, runs))) is not None:
            return found
        self._runs += len(runs[0])
        return self._add((level, runs), level, runs)

    def tabulate(self, levels: Sequence[int], function: Callable[[Row], Any]) -> Node:
        """`function` takes a position in each of `levels`, which must rise."""
        if prod(self.sizes[level] for level in levels) * (_STEPS_FOR_A_CALL + len(levels)) > self.steps_left:
            raise TooMuchWork

        def below(positions: Row) -> Node:
            if len(positions) == len(levels):
                self.spend(_STEPS_FOR_A_CALL)
                return self.leaf(function(positions))
            level = levels[len(positions)]
            children = [below((*positions, position)) for position in range(self.sizes[level])]
            return self._branch(level, range(1, len(children) + 1), children)

        return below(())

    def join(self, function: Callable[[Any, Any], Any], first: Node, second: Node) -> Node:
        level, content, bottom, leaf, branch = self.level, self._content, self.bottom, self.leaf, self._branch
        done: dict[tuple[Node, Node], Node] = {}

        def walk(left: Node, right: Node) -> Node:
            if level[left] == level[right] == bottom:
                return leaf(function(content[left], content[right]))
            if (found := done.get((left, right))) is not None:
                return found
            top = min(level[left], level[right])
            if level[right] > top:
                ends, children = content[left][0], [walk(child, right) for child in content[left][1]]
            elif level[left] > top:
                ends, children = content[right][0], [walk(left, child) for child in content[right][1]]
            else:
                ends = self.ends((left, right), top)
                children = [walk(self.child(left, top, end - 1), self.child(right, top, end - 1)) for end in ends]
            found = done[left, right] = branch(top, ends, children)
            return found

        self.spend(_STEPS_FOR_A_NODE)
        if (function, first, second) not in self._joined:
            if level[second] == bottom:
                joined = self.map(lambda value: function(value, content[second]), first)
            elif level[first] == bottom:
                joined = self.map(lambda value: function(content[first], value), second)
            else:
                joined = walk(first, second)
            self._joined[function, first, second] = joined
        return self._joined[function, first, second]

    def map(self, function: Callable[[Any], Any], node: Node) -> Node:
        return self._relabel(lambda leaf: function(self._content[leaf]), node)

    def _relabel(self, function: Callable[[Node], Any], root: Node) -> Node:
        done: dict[Node, Node] = {}

        def walk(node: Node) -> Node:
            if node not in done:
                if self.level[node] == self.bottom:
                    self.spend(1)
                    done[node] = self.leaf(function(node))
                else:
                    ends, children = self._content[node]
                    for child in filterfalse(done.__contains__, children):
                        walk(child)
                    done[node] = self._branch(self.level[node], ends, list(map(done.__getitem__, children)))
            return done[node]

        return walk(root)

    def apply(self, function: Callable[..., Any], nodes: Sequence[Node]) -> Node:
        """`function` of the values of `nodes`."""
        if len(nodes) == 1:
            return self.map(function, nodes[0])
        if len(nodes) == 2:
            return self.join(function, *nodes)
        varying = [node for node in dict.fromkeys(nodes) if self.level[node] < self.bottom]
        vectors = self.leaf(())
        for node in varying:
            vectors = self.join(appended, vectors, self._relabel(int, node))

        def call(vector: tuple[Node, ...]) -> Any:
            self.spend(len(nodes))
            leaves = dict(zip(varying, vector, strict=True))
            return function(*[self._content[leaves.get(node, node)] for node in nodes])

        return self.map(call, vectors)

    def where(self, test: Callable[[Any], bool], node: Node, within: Node) -> Node:
        """The rows of `within` in which the value of `node` passes `test`."""
        return self.both(within, self.map(test, node))

    def both(self, first: Node, second: Node) -> Node:
        return self.join(bool.__and__, first, second)

    def ends(self, nodes: Iterable[Node], level: int) -> list[int]:
        """Where a run of any of `nodes` ends in this column."""
        branching = (self._content[node][0] for node in nodes if self.level[node] == level)
        return sorted({self.sizes[level]}.union(*branching))

    def child(self, node: Node, level: int, position: int) -> Node:
        if self.level[node] != level:
            return node
        ends, children = self._content[node]
        found: Node = children[bisect_right(ends, position)]
        return found

    def at(self, node: Node, row: Row) -> Any:
        while (level := self.level[node]) < self.bottom:
            node = self.child(node, level, row[level])
        return self._content[node]

    def runs(self, node: Node, level: int) -> Iterator[tuple[range, Node]]:
        for start, end in pairwise([0, *self.ends([node], level)]):
            yield range(start, end), self.child(node, level, start)

    def weight(self, level: int, run: range) -> int:
        return self._before[level][run.stop] - self._before[level][run.start]

    def first_rows(self, node: Node, within: Node) -> dict[Any, Row]:
        """Each value that `node` takes in the rows of `within`, with the first such row, in the order of the rows."""
        found: dict[Any, Row] = {}
        seen = set()

        def walk(here: Node, mask: Node, start: Row) -> None:
            if mask == self.false or (here, mask) in seen:
                return
            seen.add((here, mask))
            top = min(self.level[here], self.level[mask])
            start += (0,) * (top - len(start))
            if top == self.bottom:
                found.setdefault(self._content[here], start)
                return
            starts = [0, *self.ends((here, mask), top)[:-1]]
            self.spend(len(starts) + _STEPS_FOR_A_NODE)
            for position in starts:
                walk(self.child(here, top, position), self.child(mask, top, position), (*start, position))

        walk(node, within, ())
        return found

    def first(self, rows: Node) -> Row | None:
        return self.first_rows(self.true, rows).get(True)

    def count(self, rows: Node) -> int:
        reaching = Counter({rows: 1})
        for level in range(self.bottom):
            earlier, reaching = reaching, Counter()
            self.spend(len(earlier))
            for node, count in earlier.items():
                for run, child in self.runs(node, level):
                    reaching[child] += count * self.weight(level, run)
        return reaching[self.true]


def appended(vector: tuple[Any, ...], last: Any) -> tuple[Any, ...]:
    return (*vector, last)
