"""All that runs beside one check, within its cores and its memory. A small check starts none of it."""

from __future__ import annotations

import pickle
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING

import psutil
from msgspec.structs import replace

from polynb.checker import comparisons
from polynb.checker.budget import Budget, Stopped
from polynb.checker.ledger import Ledger
from polynb.checker.parallel.units import Brief, Piece
from polynb.checker.refinement import Mismatch
from polynb.compiler import Compilation
from polynb.diagnostics import Verdict
from polynb.engine.search import Inconsistent, Search
from polynb.model.modules import Model

if TYPE_CHECKING:
    from polynb.checker.parallel.crew import Crew, Helper, Owed
    from polynb.checker.parallel.early import EarlySearches
    from polynb.checker.parallel.processes import Process

# A search made early is built twice, which only the wait for a long one repays.
LONG_SEARCH_SECONDS = 0.15
# A table at most doubles between two looks, so work beside that ends here never takes the whole past the allowance.
CROWDED_SHARE = 0.5
# Of the allowance, for the searches that wait for their comparison.
HELD_SHARE = 0.125
_LOOK_SECONDS = 0.02


class Again(Exception):
    """The check must be made again with nothing beside it, so that its report is that of one job."""

    def __init__(self, disagreement: tuple[str, str, str] | None = None) -> None:
        self.disagreement = disagreement  # the module, the node and the words


class Beside:
    def __init__(self, compilation: Compilation, model: Model, budget: Budget, jobs: int) -> None:
        self._units, self._model, self._budget, self._jobs = compilation.units, model, budget, jobs
        self._spare = threading.Semaphore(jobs - 1)
        self._crew: Crew | None = None
        self._early: EarlySearches | None = None
        self._processes: list[Process] = []
        self._asked: list[tuple[str, str]] = []
        self._transitions = 0
        self._self = psutil.Process()
        self._bytes_before, self._looked = self._self.memory_info().rss, 0.0
        self._crowded = self._alone = self._settling = False

    def reach(self, subject: str, activity: str) -> None:
        self._asked.append((subject, activity))
        if self._early:
            self._early.reach(subject, activity)

    def run(self, search: Search, subject: str, activity: str, tick: Callable[[], None]) -> None:
        """As `search.run(tick)`, after `reach`."""
        if self._early and self._early.finish(search, subject, activity):
            return
        began = time.monotonic()

        def start_more() -> None:
            tick()
            if time.monotonic() - began >= LONG_SEARCH_SECONDS and not (self._alone or self._budget.hire):
                self._early_searches().start_more()

        search.run(start_more)

    def _early_searches(self) -> EarlySearches:
        if self._early is None:
            from polynb.checker.parallel.early import EarlySearches
            from polynb.checker.parallel.forecast import Forecast

            forecast = Forecast(self._model, [unit.name or "" for unit in self._units], self._budget.options)
            self._early = EarlySearches(forecast, self._budget, self._spare, self._is_crowded)
            for asked in self._asked:
                self._early.reach(*asked)
        return self._early

    def put_off(self, ledger: Ledger, search: Search, pieces: Sequence[Piece], tick: Callable[[], None]) -> bool:
        """Whether the check may go on as if the pieces had agreed."""
        self._transitions += search.transitions
        if self._alone or self._transitions < comparisons.SLOW_TRANSITIONS:
            return False
        from polynb.checker.parallel.crew import Crew, Owed

        core = nullcontext() if self._budget.hire else self._spare
        self._crew = crew = self._crew or Crew(self._hire, core, (Mismatch, Inconsistent, MemoryError))
        crew.add(owed := Owed(ledger, search, pieces, tick), pieces)
        if sum(each.held_bytes for each in crew.owed) > HELD_SHARE * self._budget.max_bytes:
            try:
                self._settle()
            except (Stopped, KeyboardInterrupt):
                owed.what = ""  # its own stage names it
                raise
        return True

    def once_agreed(self, ledger: Ledger, act: Callable[[], object]) -> None:
        if owed := next((each for each in self._owed if each.ledger is ledger), None):
            owed.once_agreed.append(act)
        else:
            act()

    @property
    def _owed(self) -> list[Owed]:
        return self._crew.owed if self._crew else []

    def _hire(self) -> Sequence[Helper]:
        from polynb.checker.parallel.processes import Process

        budget, trees = self._budget, tuple(unit.tree for unit in self._units if unit.tree)
        shared = Brief(trees, self._model, budget.options.representatives, budget.options.max_states, budget.max_bytes)
        try:
            brief = pickle.dumps(shared)
        except RecursionError:  # an expression can be too deep for pickle and not for the checker
            return []
        if budget.hire:
            return budget.hire(brief)
        self._processes = [Process(brief) for _ in range(self._jobs - 1)]
        return self._processes

    def _is_crowded(self) -> bool:
        """Any thread may ask. Once it is so, it stays so."""
        if not self._crowded and (now := time.monotonic()) - self._looked > _LOOK_SECONDS:
            self._looked = now
            used = self._self.memory_info().rss + sum(each.resident_bytes for each in self._processes)
            if used - self._bytes_before > CROWDED_SHARE * self._budget.max_bytes:
                self._crowded = True
        return self._crowded

    def tick(self) -> None:
        """When memory gets short, the rest of the check is that of one job."""
        if (self._crew or self._early) and not (self._alone or self._budget.hire) and self._is_crowded():
            self._alone = True
            if self._early:
                self._early.drop()
            if self._crew:
                self._crew.dismiss()
                if not self._settling:
                    self._settle()

    def ran_out_of_memory(self) -> None:
        """It might not have with nothing beside it."""
        others = self._owed or (self._crew and self._crew.helpers) or (self._early and self._early.hold_memory)
        if others and not self._budget.hire:
            raise Again

    def _settle(self) -> None:
        from polynb.checker.parallel.crew import Failed

        assert self._crew
        self._settling = True
        try:
            self._crew.settle()
        except Failed as failed:
            where = failed.ledger.module.name, failed.ledger.node
            is_memory = isinstance(failed.__cause__, MemoryError)
            raise Again(None if is_memory else (*where, str(failed.__cause__))) from None
        except MemoryError:
            raise Again from None
        finally:
            self._settling = False

    def settle(self, provisional: Verdict) -> bool:
        """Whether the ledgers stand. If not, each now names the comparisons that it counted on and did not get."""
        if not self._owed:
            return True
        try:
            if self._early:
                self._early.drop(current=True)
            if (self._budget.options.memory or self._budget.hire) and not self._budget.spent:
                self._budget.announce(provisional, self._owed[0].progress)
            self._settle()
        except (Stopped, KeyboardInterrupt) as error:
            why = self._budget.why(error)
            for owed in self._owed:
                _take_back(owed, why)
            return False
        return True

    def close(self) -> None:
        for process in self._processes:
            process.close()
        if self._early:
            self._early.drop(current=True)
        if self._crew:
            self._crew.dismiss()


def _take_back(owed: Owed, why: str) -> None:
    ledger = owed.ledger.whole
    if not owed.what:
        return
    if ledger is owed.ledger and ledger.instance:
        ledger.instance = replace(ledger.instance, compared=0)
    if ledger.flow:
        ledger.flow = replace(ledger.flow, compared=0)
    with ledger.stage("reference", owed.what + ("" if owed.ledger.name == ledger.name else f" of {owed.ledger.name}")):
        raise Stopped(why)
