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
    from polynb.checker.space import StateSpace
    from polynb.compiler import Compilation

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
    from polynb.checker.modules import Checking
    from polynb.checker.passed_over import with_passed_over

    checking = Checking(compilation, compilation.model, options)
    with checking.budget.catching_interrupts():
        ledgers = checking.run()
        files = tuple(checked_file(unit, ledgers[unit.name or ""]) for unit in compilation.units)
        files = with_passed_over(files, compilation.units)
        if any(each.kind == "policy" for module in checking.model.modules for each in module.declarations):
            from polynb.checker.policy.files import with_policies

            files = with_policies(files, compilation.units, checking.model, checking.budget)
    return Checked(Report(Verdict.worst(file.verdict for file in files), files), checking.spaces)


def explore(compilation: Compilation, qualified: str, options: Options = _DEFAULTS) -> StateSpace:
    """The search alone, for a graph. `qualified` is a key of `Checked.spaces`."""
    from polynb.checker.modules import Checking

    if compilation.model is None:
        raise ValueError("a program with errors has no states")
    checking = Checking(compilation, compilation.model, options)
    with checking.budget.catching_interrupts():
        return checking.explore(qualified)
