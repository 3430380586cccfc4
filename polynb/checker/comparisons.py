"""Spares a comparison with the reference that was already made, and gets a provisional verdict before a slow one."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache, partial

from msgspec.structs import replace

from polynb.checker.budget import Budget, progress_of
from polynb.checker.grounds import grounds_of
from polynb.checker.ledger import Ledger
from polynb.checker.memory import Memory, key_of
from polynb.compiler import Unit
from polynb.diagnostics import Verdict
from polynb.engine.search import Search
from polynb.model.modules import Model

# The reference compares fewer than this too quickly for a provisional verdict to be read.
SLOW_TRANSITIONS = 10_000


class Comparisons:
    """Those of one check."""

    def __init__(
        self, budget: Budget, memory: Memory, model: Model, units: Mapping[str, Unit], fast: Callable[[], Verdict]
    ) -> None:
        self._budget, self._memory, self._fast = budget, memory, fast
        self._grounds = cache(partial(grounds_of, model, units))
        self._transitions = 0
        self.options = replace(budget.options, progress=None, memory=None, keep_spaces=False, jobs=None)

    def make(self, ledger: Ledger, search: Search, claims: object, compare: Callable[[], int]) -> int:
        if self._budget.is_ahead:
            return 0
        vacuous = [each.property for each in ledger.vacuous]
        about = ledger.kind, ledger.name, self._grounds(ledger.module.name)
        key = key_of(about, search.fingerprint, self.options, claims, vacuous)
        whole = search.complete and not ledger.stops and not ledger.not_run
        if whole and (known := self._memory.recall(key)):
            ledger.remarks += known[1]
            return int(known[0])
        if not (beside := self._budget.beside):  # which puts the comparisons off, and so has that verdict anyway
            self._announce(ledger.name, search)
        before = len(ledger.remarks)
        compared = compare()
        keep = partial(self._memory.keep, key, (compared, ledger.remarks[before:]))
        if whole and beside:
            beside.once_agreed(ledger, keep)
        elif whole:
            keep()
        return compared

    def _announce(self, subject: str, search: Search) -> None:
        before, self._transitions = self._transitions, self._transitions + search.transitions
        if self._budget.options.progress and before < SLOW_TRANSITIONS <= self._transitions:
            self._budget.look_ahead(self._fast)
            self._budget.show(progress_of(search, subject, "comparing with the reference"))
