"""Asks each question of a program, compares the answers with the reference's, and gives a Report.

The engine loads only when there is something to search.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from polynb.checker.files import checked_file, refused_file
from polynb.checker.options import Options
from polynb.checker.report import Report
from polynb.diagnostics import Verdict

if TYPE_CHECKING:
    from polynb.checker.budget import Budget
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
    from polynb.checker.modules import Checking
    from polynb.checker.passed_over import with_passed_over

    checking = Checking(compilation, model, budget)
    ledgers = checking.run()
    files = tuple(checked_file(unit, ledgers[unit.name or ""]) for unit in compilation.units)
    files = with_passed_over(files, compilation.units)
    if any(each.kind == "policy" for module in model.modules for each in module.declarations):
        from polynb.checker.policy.files import with_policies

        files = with_policies(files, compilation.units, model, budget)
    return Checked(Report(Verdict.worst(file.verdict for file in files), files), checking.spaces)


def explore(compilation: Compilation, qualified: str, options: Options = _DEFAULTS) -> StateSpace:
    """The search alone, for a graph. `qualified` is a key of `Checked.spaces`."""
    from polynb.checker.budget import Budget
    from polynb.checker.modules import Checking

    if compilation.model is None:
        raise ValueError("a program with errors has no states")
    checking = Checking(compilation, compilation.model, Budget(options))
    with checking.budget.catching_interrupts():
        return checking.explore(qualified)
