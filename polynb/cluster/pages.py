"""A store whose states lie on the workers, and come to the client a page at a time."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from polynb.cluster.plan import Array
from polynb.cluster.table import parents_of
from polynb.engine.control import Shape
from polynb.engine.memory import Block
from polynb.engine.store import Store

PAGE_BYTES, RUN_BYTES = 2**15, 2**20
PAGES_KEPT = 64


class _Page(NamedTuple):
    numbers: range
    states: Block
    parents: Array


class PagedStore(Store):
    """It has no table, and cannot grow."""

    def __init__(self, shape: Shape, initial: Array, read: Callable[[range], Array]) -> None:
        self._shape, self._read, self._page_states = shape, read, max(PAGE_BYTES // shape.entry_bytes, 1)
        self._pages = OrderedDict[int, _Page]()
        self._initial = self._run = self._page_of(range(1), initial)
        self.count, self.used_by_each = 1, tuple[int, ...]()

    @property
    def used_bytes(self) -> int:
        return sum(self.used_by_each)

    def finish_rehashing(self, tick: Callable[[], None] = lambda: None) -> None:
        """Whatever would use the table calls this first."""
        raise TypeError("a partitioned search has no table of all its states")

    def _page_of(self, numbers: range, entries: Array) -> _Page:
        size = len(numbers) * self._shape.stride
        states = Block(size + 8)  # the last state is read as whole words
        states.bytes[:size] = entries.view(np.uint8)[:, : self._shape.stride].tobytes()
        return _Page(numbers, states, parents_of(entries))

    def _page(self, index: int) -> _Page:
        first = index - index % self._page_states
        for page in (self._run, self._initial, self._pages.get(first)):
            if page and index in page.numbers:
                return page
        if not 0 <= index < self.count:
            raise IndexError(f"the search has no state {index}")
        numbers = range(first, min(first + self._page_states, self.count))
        self._pages[first] = page = self._page_of(numbers, self._read(numbers))
        if len(self._pages) > PAGES_KEPT:
            self._pages.popitem(last=False)
        return page

    def place(self, index: int) -> tuple[Block, int]:
        page = self._page(int(index))
        return page.states, index - page.numbers.start

    def parent(self, index: int) -> int:
        page = self._page(int(index))
        return int(page.parents[index - page.numbers.start])

    def runs(self, start: int, stop: int, most: int) -> Iterator[tuple[int, int]]:
        """Each run is fetched as it is given, and lies together until the next."""
        most = max(min(most, RUN_BYTES // self._shape.entry_bytes), 1)
        for first in range(start, stop, most):
            numbers = range(first, min(first + most, stop))
            self._run = self._page_of(numbers, self._read(numbers))
            yield first, len(numbers)
