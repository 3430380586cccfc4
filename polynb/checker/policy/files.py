"""Adds the checks of each scope to the report of the file that holds its policies."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from polynb.checker.budget import Budget
from polynb.checker.ledger import Ledger
from polynb.checker.policy.checks import ScopeCheck
from polynb.checker.report import FileReport, NotRun
from polynb.compiler import Unit
from polynb.diagnostics import Severity, Verdict
from polynb.model.modules import Model
from polynb.syntax import tree


def with_policies(
    files: Sequence[FileReport], units: Sequence[Unit], model: Model, budget: Budget
) -> tuple[FileReport, ...]:
    trees = [unit.tree for unit in units if unit.tree]
    searches = (search for file in files for search in file.searches)
    arrivals = [arrival for search in searches if search.flow for arrival in search.flow.arrivals]
    finished = []
    for file, unit in zip(files, units, strict=True):
        module = model.module(unit.name or "")
        for bundle in module.bundles:
            ledger = Ledger("configuration", bundle.scope, bundle.policies[0].node, module, unit.spans, budget)
            policies = ScopeCheck(model, bundle, ledger, trees).run(arrivals)
            entries = ledger.report().diagnostics
            file = replace(
                file,
                verdict=Verdict.worst([file.verdict, policies.verdict]),
                diagnostics=(*file.diagnostics, *(each for each in entries if each.severity != Severity.WARNING)),
                warnings=(*file.warnings, *(each for each in entries if each.severity == Severity.WARNING)),
                vacuous=(*file.vacuous, *ledger.vacuous),
                not_run=(*file.not_run, *ledger.not_run),
                policies=(*file.policies, policies),
            )
        finished.append(file if module.bundles else _without_a_program(file, unit))
    return tuple(finished)


def _without_a_program(file: FileReport, unit: Unit) -> FileReport:
    waiting = [
        NotRun(each.name.text, f"no program has the scope {each.scope.value} yet", each.span)
        for each in (unit.tree.declarations if unit.tree else ())
        if isinstance(each, tree.Policy)
    ]
    verdict = Verdict.worst([file.verdict, *[Verdict.INCONCLUSIVE] * bool(waiting)])
    return replace(file, verdict=verdict, not_run=(*file.not_run, *waiting))
