"""Asks each question of a configuration, and of a parent with its attached children."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from polynb import reference
from polynb.checker.budget import load_array_libraries
from polynb.checker.ledger import Ledger
from polynb.checker.machine import deciding_liveness, report_coverage
from polynb.checker.report import Instance
from polynb.checker.together.agreement import compare_together
from polynb.checker.together.caveats import note_what_properties_miss, warn_of_unlisted_outcomes
from polynb.checker.together.findings import Findings, unlisted_outcomes
from polynb.checker.together.runs import Company, FamilyRun, Run, Tellers, WorldRun
from polynb.checker.wording import plural, sort_name
from polynb.diagnostics import Code
from polynb.model.machines import Machine, Never, Safety
from polynb.model.modules import Model
from polynb.model.plans import Plan, title
from polynb.model.types import Ref
from polynb.model.walk import find


class Context(NamedTuple):
    model: Model
    reference: reference.Program
    tellers: Tellers
    alone: Mapping[str, Ledger]  # each machine's own, by qualified name


def check_family(context: Context, parent: Machine, own: Ledger) -> FamilyRun | None:
    """Gives None if the search could not start."""
    ledger, run, findings = own.fresh(), None, None
    with ledger.stage("children", "the search with its children"):
        run = FamilyRun(context.model, ledger, context.tellers, parent)
        report_coverage(ledger, run.search, run.stopped, what="the search with its children")
        own.assumptions.append(f"with its children, {plural(run.search.count, 'joint state')}")
        findings = Findings(run, context.alone, confirms=False)
        composed = (each for each in parent.properties if isinstance(each, Safety) and each.kind == "compose")
        findings.invariants(Code.COMPOSE_INVARIANT, composed, "the invariant is false between two cascades")
        findings.faults({})
        findings.instances()
    if run and findings:
        with ledger.stage("reference", "the comparison with the reference"):
            theirs = context.reference.family(parent.module, parent.name, ledger.budget.options.representatives)
            compare_together(run, theirs, run.search.count, findings.dropped)
    own.absorb(ledger)
    return run


def check_configuration(context: Context, plan: Plan, ledger: Ledger) -> WorldRun | None:
    """Gives None if the search could not start."""
    configuration, run = plan.configuration, None
    with ledger.stage("safety", "the search"):
        run = WorldRun(context.model, ledger, context.tellers, plan)
        findings = Findings(run, context.alone, confirms=True)
        _describe_instance(run)
        findings.invariants(
            Code.CONFIGURATION_INVARIANT, configuration.properties, "the invariant is false in a global state"
        )
        findings.faults({"transit": plural(configuration.transit, "message"), "instances": configuration.instances})
        findings.instances()
        warn_of_unlisted_outcomes(run)
        note_what_properties_miss(run)
    if run is None or ledger.instance is None:
        return run
    if run.arrangements:
        with ledger.stage("safety", "counting the states that the arrangements stand for"):
            tick = ledger.budget.ticker(ledger.name, "counting states", run.search)
            ledger.instance = replace(ledger.instance, states=run.arrangements.states_stood_for(run.search, tick))
    with deciding_liveness(ledger, run.search, configuration.properties) as properties:
        if properties:
            load_array_libraries()
            from polynb.checker.together.liveness import check_liveness

            check_liveness(run, properties)
    with ledger.stage("reference", "the comparison with the reference"):
        options = ledger.budget.options
        theirs = context.reference.configuration(ledger.module.name, configuration.name, options.representatives)
        compared = compare_together(run, theirs, ledger.instance.states, findings.dropped)
        ledger.instance = replace(ledger.instance, compared=compared)
    return run


def _describe_instance(run: WorldRun) -> None:
    ledger, search, configuration = run.ledger, run.search, run.plan.configuration
    given = {"transit": configuration.transit, "instances": configuration.instances}
    bounds = {name: bound for name, bound in given.items() if bound is not None}
    copies = {f"{each.name}[*]": f"0..{each.size - 1}" for each in configuration.groups if each.size}
    counts = {
        f"{sort_name(sort)} in {title(run.model, troupe.machine)}": count
        for troupe in run.world.troupes.values()
        for sort, count in troupe.environment.representatives.items()
        if not isinstance(sort, Ref)
    }
    arrangements = search.count if run.arrangements else None
    ledger.instance = Instance(
        search.count, search.transitions, 0, copies, counts, search.complete, bounds, arrangements
    )
    hint = "its copies are interchangeable, so --symmetry can search far fewer states"
    report_coverage(ledger, search, run.stopped, hint if run.stopped and run.classes and not run.arrangements else None)
    if ledger.budget.options.symmetry and not run.arrangements and copies:
        ledger.remarks.append(
            f"symmetry: {ledger.name} was searched in full, since an override, an index, a binder used as a number "
            "or a send between scopes tells the members of each group apart"
        )


def nevers_kept(run: Run, companies: Iterable[Company]) -> dict[tuple[str, str], bool]:
    """By machine and name: whether a `never` held, in a search that covered everything."""
    whole = run.search.complete and not run.ledger.stops and not run.ledger.hit_a_bound
    return {
        (machine.qualified, never.name): whole
        and not run.first(watchers.by_question.get(("broken", never.name)), range(len(names)))
        for machine, names, watchers in companies
        for never in find(machine.properties, Never)
    }


def nevers_cleared(run: WorldRun) -> dict[tuple[str, str], bool]:
    """For each `never` of each machine that the configuration holds: whether this search shows that it cannot fail."""
    unlisted = {machine for machine, _ in unlisted_outcomes(run)}
    kept = nevers_kept(run, filter(run.holds, run.companies))
    return {never: holds and never[0] not in unlisted for never, holds in kept.items()}
