"""Has the reference repeat a flow search, and replay its witnesses."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any, cast

from msgspec.structs import replace

from polynb.checker.agreement import (
    as_reference_finding,
    as_reference_input,
    compare_once,
    most_repeated,
    repetition,
    require_agreement,
    require_same_findings,
)
from polynb.checker.flow.findings import subject_of
from polynb.checker.flow.runs import FlowRun
from polynb.checker.parallel.units import Piece, RepeatSearch
from polynb.checker.refinement import Mismatch, require_same
from polynb.checker.report import Arrival, CountRead, Flow
from polynb.model.flow import classes_of
from polynb.reference import Finding, FlowSummary, flow_rules
from polynb.reference.flow import Highest


def compare_flow(run: FlowRun, theirs: Any, flow: Flow, dropped: Collection[tuple[str, str]], *, alone: bool) -> int:
    """Gives the transitions compared, or raises Mismatch."""
    arrivals = tuple(replace(each, witness=None) for each in flow.arrivals)  # a witness holds spans
    claims = "flow", replace(flow, arrivals=arrivals), sorted(dropped), alone
    return compare_once(run.ledger, run.search, claims, lambda: _compare(run, theirs, flow, dropped, alone))


def _compare(run: FlowRun, theirs: Any, flow: Flow, dropped: Collection[tuple[str, str]], alone: bool) -> int:
    ledger, search = run.ledger, run.search
    tick = ledger.budget.ticker(ledger.name, "comparing the flow with the reference", search)
    entries = list(ledger.entries)

    def replay() -> None:
        for entry in entries:
            tick()
            if fault := theirs.replay_flow(as_reference_finding(entry)):
                raise Mismatch(f"the reference cannot replay the flow witness for {entry.subject}: {fault}")
        _replay_arrivals(run, theirs, tick, alone)

    too_large = search.transitions * flow.states > most_repeated(ledger.budget.options) * search.count
    if too_large or not search.complete or ledger.stops:
        replay()
        advice = "; --reference full compares everything" if search.complete and not ledger.stops else ""
        ledger.remarks.append(
            f"reference: the flow search of {ledger.name} was not repeated; it replayed each witness, "
            f"and the first path of each class to each effect and decision{advice}"
        )
        return 0

    def judge(summary: FlowSummary) -> None:
        require_same("the states of the flow search", flow.states, summary.states)
        if search is run.plain:
            require_same("the transitions of the flow search", flow.transitions, summary.transitions)
        require_same_findings(entries, summary.findings, lambda finding: finding[:2] not in dropped)
        _compare_arrivals(run, flow.arrivals, summary.highest, alone)
        # The reference follows a count more coarsely, so it may list more.
        if extra := {_name(run, each, each.effect, alone) for each in flow.counts} - set(summary.counts_read):
            raise Mismatch(f"the reference finds no count read from {', '.join(sorted(extra))}")

    repeat = repetition(RepeatSearch(run.subject, "flow"), theirs, search, tick, judge)
    require_agreement(ledger, search, [Piece(replay), repeat], tick)
    return flow.transitions


def _replay_arrivals(run: FlowRun, theirs: Any, tick: Callable[[], None], alone: bool) -> None:
    for (question, qualified, node, *level), watcher in run.flowing.watchers.by_question.items():
        tick()
        if question == "arrives" and (trace := run.trace_to(watcher)):
            machine, rank = run.model.machines[str(qualified)], max(cast(int, level[0]) - 1, 0)
            effect = next(each for each in (*machine.effects, *machine.decisions) if each.node == node)
            name, audience = (
                subject_of(run.model, machine, effect.name, alone=alone),
                classes_of(run.model, machine)[rank],
            )
            arrival: Any = flow_rules.Arrival("decide" if effect.answer else "emit", name, rank, audience, level != [0])
            inputs = tuple(as_reference_input(run.plain_step(step)) for step in trace)
            if fault := theirs.replay_flow(Finding("highest", arrival, inputs, None, None)):
                raise Mismatch(f"the reference cannot replay a path of data to `{name}`: {fault}")


def _name(run: FlowRun, about: Arrival | CountRead, name: str, alone: bool) -> str:
    return subject_of(run.model, run.model.machines[about.machine], name, alone=alone)


def _compare_arrivals(
    run: FlowRun, arrivals: tuple[Arrival, ...], highest: dict[tuple[str, str], Highest], alone: bool
) -> None:
    ours = {("decide" if each.is_decision else "emit", _name(run, each, each.name, alone)): each for each in arrivals}
    require_same("the effects and decisions that the flow search reaches", sorted(ours), sorted(highest))
    for key, each in ours.items():
        theirs, classes = highest[key], classes_of(run.model, run.model.machines[each.machine])
        require_same(f"what reaches `{key[1]}`", (classes[each.rank], each.tainted), theirs[:2])
        # In the lowest class, our path is to data with an owner, and the reference's is to any.
        if each.witness and each.rank:
            require_same(f"the steps to the highest class at `{key[1]}`", each.witness.length, len(theirs.inputs))
