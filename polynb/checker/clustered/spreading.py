"""The lead's allowances, and its choice of where each search runs."""

from __future__ import annotations

import gc
from functools import partial

from polynb.checker.budget import STOPS, Asks, Budget, Explored, Stopped
from polynb.checker.clustered.helpers import hire
from polynb.checker.options import Options
from polynb.cluster import Cluster, Lost
from polynb.cluster.search import PartitionedSearch, allowance_of
from polynb.engine.search import Search
from polynb.engine.system import System

# Below these, one worker ends a search in about the time that all take to start it.
LARGE_STATES, LARGE_TRANSITIONS = 250_000, 20_000_000
# With fewer states in its queue, a search would spend its time on round trips.
WIDE_STATES = 1000
KEPT_SHARE = 0.125  # of the allowance


class _Outgrown(Exception):
    """A search is worth starting again on all the workers."""


class SpreadBudget(Budget):
    """`address` is the lead's own. `after` words the loss that ended an earlier attempt."""

    def __init__(self, options: Options, cluster: Cluster, address: str, after: str | None) -> None:
        super().__init__(options)
        workers = cluster.workers()
        if address not in workers:
            raise Lost(f"the worker at {address} was paused or retired")
        self.max_bytes = allowance_of(workers[address], options.max_memory_bytes)
        self._least_bytes = allowance_of(min(workers.values()), options.max_memory_bytes)
        self.hire = partial(hire, cluster, address)
        self._cluster, self._after = cluster, after

    def why(self, error: BaseException) -> str:
        why = super().why(error)
        if isinstance(error, MemoryError) and self._least_bytes < (self.options.max_memory_bytes or 0):
            # Raising the option would not help.
            why += f", of which the smallest worker's own limit leaves {self._least_bytes / 2**20:,.0f} MiB"
        return why + (f", after {self._after}" if self._after else "")

    def explore(
        self, system: System, subject: str, activity: str = "searching", most: int | None = None, asks: Asks = "safety"
    ) -> Explored:
        """It starts here. If it also serves liveness, it is spread only once it is known not to fit."""
        if self.options.sample or asks == "liveness" or self.spent:
            return super().explore(system, subject, activity, most, asks)
        batch, limit = self.options.batch, self.limit(most)
        search = Search(system, batch=batch, max_states=limit, max_bytes=self.max_bytes)
        first: Search | None = None  # if small, it stands in until the partitioned search has come as far

        def tick() -> None:
            nonlocal first
            first = first if first and first.count > search.count else None
            ticker()

        try:
            if workers := self._run_whole(search, subject, activity, may_leave=asks == "safety"):
                fingerprint = search.fingerprint  # it holds the lead's allowance, by which helpers know the code
                first = search if search.store.used_bytes <= KEPT_SHARE * self.max_bytes else None
                search = PartitionedSearch(
                    system, self._cluster, batch=batch, max_states=limit, max_bytes=self.options.max_memory_bytes
                )
                search.fingerprint = fingerprint
                gc.collect()  # cycles hold the first try, and earlier searches' parts on the workers
                ticker = self.ticker(subject, f"{activity} on {workers} workers", search)
                search.run(tick)
        except STOPS as error:
            return Explored(first if first and first.count > search.count else search, self.why(error))
        return self._ended(search, limit)

    def _run_whole(self, search: Search, subject: str, activity: str, *, may_leave: bool) -> int:
        """Gives the number of workers to spread it over, or 0 if it ran to its end here."""
        tick = self.ticker(subject, activity, search)

        def leave_when_large() -> None:
            nonlocal may_leave
            tick()
            is_large = search.count >= LARGE_STATES or search.transitions >= LARGE_TRANSITIONS
            if may_leave and is_large and search.count - search.expanded >= WIDE_STATES:
                may_leave = False
                if (workers := len(self._cluster.workers())) > 1:
                    raise _Outgrown(workers)

        try:
            leave_when_large()
            search.run(leave_when_large)
        except _Outgrown as outgrown:
            return int(outgrown.args[0])
        except MemoryError:
            if (workers := len(self._cluster.workers())) == 1:
                raise
            return workers
        return 0

    def require_whole(self, search: Search) -> None:
        if isinstance(search, PartitionedSearch):
            raise Stopped("because its states do not fit on one worker")
