"""Asks each question of a program, compares the answers with the reference's, and gives a Report.

The engine loads only when there is something to search.
"""

from __future__ import annotations

import gc
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from polynb.checker.files import checked_file, refused_file
from polynb.checker.options import Options
from polynb.checker.report import Report
from polynb.diagnostics import Verdict

if TYPE_CHECKING:
    from polynb.checker.budget import Budget
    from polynb.checker.ledger import Ledger
    from polynb.checker.modules import Checking
    from polynb.checker.parallel.beside import Beside
    from polynb.checker.space import StateSpace
    from polynb.compiler import Compilation
    from polynb.model.modules import Model

_DEFAULTS = Options()


class Checked(NamedTuple):
    report: Report
    spaces: Mapping[str, StateSpace]  # by qualified name, if the options keep them


def check(compilation: Compilation, options: Options = _DEFAULTS) -> Checked:
    """An interrupt, or an allowance that runs out, shows in the report and is not raised."""
    if compilation.model is not None:
        from polynb.checker.build import build

        compilation = build(compilation).compilation
    if compilation.model is None:
        return Checked(Report(Verdict.REFUSED, tuple(map(refused_file, compilation.units))), {})
    if options.cluster:
        from polynb.checker.clustered.client import check_on_cluster

        return Checked(check_on_cluster(compilation, options.cluster, options), {})
    from polynb.checker.budget import Budget

    budget, model = Budget(options), compilation.model
    if options.memory:
        from polynb.checker.comparisons import Comparisons

        units = {unit.name or "": unit for unit in compilation.units}
        budget.comparisons = Comparisons(
            budget, options.memory, model, units, lambda: _check(compilation, model, budget).report.verdict
        )
    try:
        with budget.catching_interrupts():
            return _check(compilation, model, budget)
    finally:
        budget.comparisons = None  # the spaces hold the budget, and must not keep the compilation alive


def _check(compilation: Compilation, model: Model, budget: Budget) -> Checked:
    from polynb.checker.parallel.cores import jobs_for

    jobs = 1 if budget.is_ahead else jobs_for(budget.options.jobs, budget.max_bytes)
    if jobs == 1 and (budget.is_ahead or not budget.hire):
        return _searched(compilation, model, budget).checked()
    from polynb.checker.parallel.beside import Again, Beside

    budget.beside = Beside(compilation, model, budget, jobs)
    try:
        return _settled(_searched(compilation, model, budget), budget.beside)
    except Again as again:
        disagreement = again.disagreement
    finally:
        beside, budget.beside = budget.beside, None
        beside.close()
        del beside
    gc.collect()  # the first searches are held by cycles
    searched = _searched(compilation, model, budget)
    checked = searched.checked()
    if disagreement and checked.report.verdict is not Verdict.REFUSED:  # time ran out first, or it did not recur
        module, node, words = disagreement
        ledgers = searched.ledgers[module]
        next((each for each in ledgers if each.node == node), ledgers[0]).disagreed(Exception(words))
        return searched.checked()
    return checked


def _settled(searched: _Searched, beside: Beside) -> Checked:
    checked = searched.checked()
    return checked if beside.settle(checked.report.verdict) else searched.checked()


class _Searched(NamedTuple):
    compilation: Compilation
    checking: Checking
    ledgers: dict[str, list[Ledger]]

    def checked(self) -> Checked:
        from polynb.checker.passed_over import with_passed_over

        units, model = self.compilation.units, self.checking.model
        files = tuple(checked_file(unit, self.ledgers[unit.name or ""]) for unit in units)
        files = with_passed_over(files, units)
        if any(each.kind == "policy" for module in model.modules for each in module.declarations):
            from polynb.checker.policy.files import with_policies

            files = with_policies(files, units, model, self.checking.budget)
        return Checked(Report(Verdict.worst(file.verdict for file in files), files), self.checking.spaces)


def _searched(compilation: Compilation, model: Model, budget: Budget) -> _Searched:
    from polynb.checker.modules import Checking

    checking = Checking(compilation, model, budget)
    return _Searched(compilation, checking, checking.run())


def explore(compilation: Compilation, qualified: str, options: Options = _DEFAULTS) -> StateSpace:
    """The search alone, for a graph, and never on a cluster. `qualified` is a key of `Checked.spaces`."""
    from polynb.checker.budget import Budget
    from polynb.checker.modules import Checking

    if compilation.model is None:
        raise ValueError("a program with errors has no states")
    checking = Checking(compilation, compilation.model, Budget(options))
    with checking.budget.catching_interrupts():
        return checking.explore(qualified)
