"""A search whose states are partitioned by hash over the workers of a cluster."""

from __future__ import annotations

import time
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from uuid import uuid4

import numpy as np

from polynb.cluster.connection import Cluster
from polynb.cluster.crew import Crew
from polynb.cluster.errors import Lost
from polynb.cluster.lead import Lead
from polynb.cluster.pages import PagedStore
from polynb.cluster.plan import Plan, Reached, Sizes
from polynb.cluster.table import entries_of, states_of
from polynb.engine.control import Field
from polynb.engine.expansion import expand_text
from polynb.engine.kernel import kernel_text
from polynb.engine.search import Search, Tick
from polynb.engine.system import System, Watcher

SLICE_SECONDS = 0.1
# Dask pauses a worker at 80% of its limit, and kills it at 95%.
MOST_OF_A_WORKER, _PAUSED_AT = 0.7, 0.8
_OWN_BYTES = 160 * 2**20  # Python, Dask, NumPy and LLVM, which count towards that limit too


def allowance_of(usable: int, asked: int | None) -> int:
    """For one search, on a worker that may use `usable` bytes."""
    room = max(int(_PAUSED_AT * usable) - _OWN_BYTES, usable // 8)
    return min(asked or usable // 2, int(MOST_OF_A_WORKER * usable), room)


class PartitionedSearch(Search):
    """It finds what `Search` finds, under the same numbers. Tracing and paths use the client's own native code.

    `max_bytes` is each worker's allowance, by default half of what the smallest may use. Until the workers have started
    it is a local search of one state. Anything that needs them may raise Lost, and from then on always does.
    """

    def __init__(
        self,
        system: System,
        cluster: Cluster,
        *,
        batch: int = 256,
        max_states: int | None = None,
        max_bytes: int | None = None,
        sizes: Sizes | None = None,
    ) -> None:
        super().__init__(system, batch=batch, max_states=max_states, max_bytes=max_bytes)
        workers, name = cluster.workers(), uuid4().hex
        allowance = allowance_of(min(workers.values()), max_bytes)
        self.plan = Plan(
            self._text(traced=True),
            self.shape,
            self._main.summaries.size // 8,
            self._control[Field.BATCH],
            self.most_in_batch,
            tuple((watcher.length, watcher.keep) for watcher in system.watchers),
            self.store.state(0),
            self._control[Field.LIMIT],
            allowance,
            sizes or Sizes.within(allowance, self.shape),
            tuple(workers),
            tuple(f"polynb-search-{name}-{number}" for number in range(len(workers))),
        )
        self._crew = Crew(cluster, self.plan)
        self._own_store = self.store  # the control blocks point into it
        self._paged: PagedStore | None = None
        self._has_run = self._concluded = False

    @staticmethod
    def _rehash(first: int, count: int) -> None:
        """One state needs none. A bound method would make a cycle, and a dropped search would keep its workers."""

    def _text(self, *, traced: bool) -> str:
        return expand_text(self.system, self.layout, self.shape, traced=traced) + kernel_text(self.shape)

    @property
    def used_by_each(self) -> tuple[int, ...]:
        """The bytes of each worker's allowance that are taken."""
        return self._paged.used_by_each if self._paged else ()

    def close(self) -> None:
        """Frees the workers' memory. The counts and hits stay."""
        self._crew.close()

    def run(self, tick: Tick = lambda: None) -> None:
        if self._has_run:
            raise TypeError("a partitioned search cannot be resumed")
        self._has_run = True
        try:
            self._crew.start(tick)
        except BaseException:
            self._visit_the_rest()
            raise
        initial = entries_of([self.plan.initial], self.shape)
        self.store = self._paged = PagedStore(self.shape, initial, partial(self._crew.ask, Lead.read))
        began = time.perf_counter()
        try:
            while True:
                reached, ended = self._crew.ask(Lead.advance, SLICE_SECONDS, tick=tick)
                self._show(reached)
                if ended:
                    break
                tick()
                if time.perf_counter() - began > self._patience:
                    self.optimise(tick)
        except BaseException:
            with suppress(Lost):  # the first cause is the one to tell, and any reading will raise this again
                self._conclude()
            raise
        self._conclude()
        self.complete = self.expanded == self.count and not self.over_limit

    def optimise(self, tick: Tick = lambda: None) -> None:
        """Before the search starts, this has the workers do so after their first slice."""
        self._patience = float("inf") if self._paged else 0
        if self._paged:
            self._crew.ask(Lead.optimise, self._text(traced=False), tick=tick)

    def _show(self, reached: Reached) -> None:
        assert self._paged
        control = self._control
        control[Field.COUNT], control[Field.HEAD] = reached.count, reached.turn // len(self.windows())
        control[Field.TRANSITIONS], control[Field.DEPTH] = reached.transitions, reached.depth
        control[Field.OVER_LIMIT] = reached.over_limit
        self._paged.count, self._paged.used_by_each = reached.count, reached.used_bytes

    def _conclude(self) -> None:
        if self._paged and not self._concluded:
            reached, watch = self._crew.ask(Lead.conclude)
            self._show(reached)
            self._main.watch.bytes[:] = watch.tobytes()
            self._concluded = True

    def _counter(self, watcher: Watcher, cell: int) -> int:
        """Every reading of a watcher comes here, so none is answered without all of the workers' hits."""
        self._conclude()
        return super()._counter(watcher, cell)

    def walk(self, walks: int, length: int, tick: Tick = lambda: None) -> None:
        raise TypeError("random walks cannot be partitioned")

    def states(self, indices: Iterable[int]) -> list[int]:
        """In one round trip."""
        wanted = np.fromiter(indices, np.int64)
        if len(wanted) and not 0 <= wanted.min() <= wanted.max() < self.count:
            raise IndexError(f"the search has {self.count:,} states")
        if not self._paged:
            return [self.plan.initial] * len(wanted)
        return states_of(self._crew.ask(Lead.read, wanted.astype(np.uint32)))

    def find_all(self, states: Iterable[int]) -> list[int | None]:
        """In one round trip."""
        if not self._paged:
            return [0 if state == self.plan.initial else None for state in states]
        found = self._crew.ask(Lead.find, entries_of(states, self.shape))
        return [None if number < 0 else number for number in found.tolist()]

    def find(self, state: int) -> int | None:
        return self.find_all([state])[0]
