"""Adds the checks of each scope to the report of the file that holds its policies."""

from __future__ import annotations

from collections.abc import Sequence
from copy import deepcopy
from typing import cast

from msgspec.structs import replace

from polynb.checker.budget import Budget
from polynb.checker.ledger import Ledger
from polynb.checker.memory import key_of
from polynb.checker.policy.checks import ScopeCheck
from polynb.checker.report import Arrival, Entry, FileReport, NotRun, PolicyReport, Vacuous
from polynb.compiler import Unit
from polynb.diagnostics import Severity, Verdict
from polynb.model.modules import Model
from polynb.model.policies import Bundle
from polynb.syntax import tree

_Judged = tuple[PolicyReport, tuple[Entry, ...], list[Vacuous], list[NotRun]]


def with_policies(
    files: Sequence[FileReport], units: Sequence[Unit], model: Model, budget: Budget
) -> tuple[FileReport, ...]:
    searches = (search for file in files for search in file.searches)
    arrivals = [arrival for search in searches if search.flow for arrival in search.flow.arrivals]
    finished = []
    for file, unit in zip(files, units, strict=True):
        module = model.module(unit.name or "")
        for bundle in module.bundles:
            policies, entries, vacuous, not_run = _judged(model, units, unit, bundle, arrivals, budget)
            file = replace(
                file,
                verdict=Verdict.worst([file.verdict, policies.verdict]),
                diagnostics=(*file.diagnostics, *(each for each in entries if each.severity != Severity.WARNING)),
                warnings=(*file.warnings, *(each for each in entries if each.severity == Severity.WARNING)),
                vacuous=(*file.vacuous, *vacuous),
                not_run=(*file.not_run, *not_run),
                policies=(*file.policies, policies),
            )
        finished.append(file if module.bundles else _without_a_program(file, unit))
    return tuple(finished)


def _judged(
    model: Model, units: Sequence[Unit], unit: Unit, bundle: Bundle, arrivals: Sequence[Arrival], budget: Budget
) -> _Judged:
    """A table's findings hold spans, so it is reused only while they stay where they were."""
    memory, key = budget.options.memory, b""
    if memory and budget.comparisons:
        key = key_of(model, unit.name, bundle.scope, unit.spans, arrivals, budget.comparisons.options)
        if known := memory.recall(key):
            return cast(_Judged, deepcopy(known))
    module = model.module(unit.name or "")
    ledger = Ledger("configuration", bundle.scope, bundle.policies[0].node, module, unit.spans, budget)
    policies = ScopeCheck(model, bundle, ledger, [each.tree for each in units if each.tree]).run(arrivals)
    judged = policies, ledger.report().diagnostics, ledger.vacuous, ledger.not_run
    if memory and policies.complete and not ledger.stops:
        memory.keep(key, deepcopy(judged))
    return judged


def _without_a_program(file: FileReport, unit: Unit) -> FileReport:
    waiting = [
        NotRun(each.name.text, f"no program has the scope {each.scope.value} yet", each.span)
        for each in (unit.tree.declarations if unit.tree else ())
        if isinstance(each, tree.Policy)
    ]
    verdict = Verdict.worst([file.verdict, *[Verdict.INCONCLUSIVE] * bool(waiting)])
    return replace(file, verdict=verdict, not_run=(*file.not_run, *waiting))
