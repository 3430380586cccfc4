"""Asks each question of a configuration, and of a parent with its attached children."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from msgspec.structs import replace

from polynb import reference
from polynb.checker.budget import load_array_libraries
from polynb.checker.ledger import Ledger
from polynb.checker.machine import deciding_liveness, report_coverage
from polynb.checker.report import Instance
from polynb.checker.together.agreement import compare_together
from polynb.checker.together.findings import Findings, unlisted_outcomes
from polynb.checker.together.runs import FamilyRun, Tellers, WorldRun
from polynb.checker.wording import plural, sort_name
from polynb.diagnostics import Code
from polynb.model.machines import Machine, Never, Safety
from polynb.model.modules import Model
from polynb.model.plans import Plan, member_addresses, title
from polynb.model.types import Ref


class Context(NamedTuple):
    model: Model
    reference: reference.Program
    tellers: Tellers
    alone: Mapping[str, Ledger]  # each machine's own, by qualified name


def check_family(context: Context, parent: Machine, own: Ledger) -> None:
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
        _warn_of_unlisted_outcomes(run)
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
        ledger.remarks.append(f"symmetry: no members of {ledger.name} are interchangeable, so it was searched in full")


def _warn_of_unlisted_outcomes(run: WorldRun) -> None:
    inputs = []
    for (_, action), names in unlisted_outcomes(run).items():
        for group in run.plan.configuration.groups:
            if group.size and set(members := member_addresses(group)) <= set(names):
                names = [f"{group.name}[*]", *(name for name in names if name not in members)]
        inputs += [f"{name}.{action}" for name in names]
    hint = None if run.plan.for_channel else "list it under `inputs`"
    for each in inputs:
        message = f"`{each}` is an outcome that is asked for here, and it is not among the inputs, so it never comes"
        run.ledger.add(None, each, run.ledger.node, message, subject=each, hint=hint)
    if inputs:
        run.ledger.assumptions.append(f"assumes never delivered: {', '.join(inputs)}")


def nevers_cleared(run: WorldRun) -> dict[tuple[str, str], bool]:
    """For each `never` of each machine that the configuration holds: whether this search shows that it cannot fail."""
    ledger, unlisted = run.ledger, {machine for machine, _ in unlisted_outcomes(run)}
    whole = run.search.complete and not ledger.stops and not ledger.hit_a_bound
    cleared = {}
    for company in filter(run.holds, run.companies):
        for never in (each for each in company.machine.properties if isinstance(each, Never)):
            watcher = company.watchers.by_question.get(("broken", never.name))
            kept = run.first(watcher, range(len(company.names))) is None
            cleared[company.machine.qualified, never.name] = (
                whole and kept and company.machine.qualified not in unlisted
            )
    return cleared
