"""Runs the flow search beside each main search, and adds what it shows to that search's ledger."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from msgspec.structs import replace

from polynb.checker.flow.agreement import compare_flow
from polynb.checker.flow.findings import arrival, arrivals, counts_read, left_to_handlers, report_breaches
from polynb.checker.flow.gaps import Gaps
from polynb.checker.flow.runs import FamilyFlowRun, FlowRun, MachineFlowRun, WorldFlowRun
from polynb.checker.ledger import Ledger
from polynb.checker.machine import report_coverage
from polynb.checker.machine_run import MachineRun
from polynb.checker.report import Arrival, Flow, highest_left
from polynb.checker.together.checks import Context
from polynb.checker.together.runs import FamilyRun, Run, WorldRun
from polynb.encoding.flow.tracker import Flowing
from polynb.encoding.judging import Question
from polynb.engine.ir import Unprovable
from polynb.model.flow import can_leave_a_taint, configured_together
from polynb.model.machines import Machine
from polynb.model.plans import Plan, TooLarge

# The questions of a product whose hit cuts a step, each with the words for it.
_CUTS = {
    "escape": "a value outside its type",
    "bound": "a value outside its check domain",
    "transit": "the bound on `transit`",
    "instances": "the bound on `instances`",
    "pending": "a fourth pending intent",
    "collision": "a key that is spawned twice",
    "unbounded data": "data that keeps growing",
}


class FlowChecks:
    """Where nothing can leave a taint pending, the main search is the flow search, and it is not made again."""

    def __init__(self, context: Context) -> None:
        self._context, self._model = context, context.model
        self._together = configured_together(context.model)
        self.gaps = Gaps(context.model, context.alone)

    def machine(self, main: MachineRun) -> None:
        machine, own, count = main.machine, main.ledger, main.budget.options.representatives
        if machine.stands_for or self._model.module(machine.module).expands:
            return
        with _beside(own, "the flow search") as ledger:
            if can_leave_a_taint([machine]):
                run = self._search(MachineFlowRun, machine, [machine], own, ledger)
                theirs = self._context.reference.machine(machine.module, machine.name, representatives=count)
                self._follow(run, [machine], theirs, lambda flow: setattr(own, "flow", flow), alone=True)
            else:
                reached = [each for each in machine.effects if main.first("emitted", each.name)]
                reached += [each for each in machine.decisions if main.first("kind", each.kind)]
                own.flow = _as_the_main_search(own, (arrival(self._model, machine, each) for each in reached))

    def family(self, main: FamilyRun, own: Ledger) -> None:
        machines = [company.machine for company in main.companies]
        parent, count = machines[0], own.budget.options.representatives

        def merge(joint: Flow) -> None:
            own.flow = _with_children(own.flow, joint) if own.flow else None

        with _beside(own, "the flow search with its children") as ledger:
            if can_leave_a_taint(machines):
                run = self._search(FamilyFlowRun, parent, machines, own, ledger)
                self._follow(run, machines, self._context.reference.family(parent.module, parent.name, count), merge)
            else:
                merge(Flow(main.search.count, 0, 0, main.search.complete, tuple(self._untainted(main))))

    def configuration(self, main: WorldRun) -> None:
        own, machines = main.ledger, [company.machine for company in main.companies]
        name, count = main.plan.configuration.name, own.budget.options.representatives
        with _beside(own, "the flow search") as ledger:
            if can_leave_a_taint(machines):
                run = self._search(WorldFlowRun, main.plan, machines, own, ledger)
                _name_new_cuts(run, main)
                theirs = self._context.reference.configuration(own.module.name, name, count)
                self._follow(run, machines, theirs, lambda flow: setattr(own, "flow", flow))
            else:
                own.flow = _as_the_main_search(own, self._untainted(main))

    def _search(
        self, kind: type[FlowRun], subject: Machine | Plan, machines: list[Machine], own: Ledger, ledger: Ledger
    ) -> FlowRun:
        def search(into: Ledger, counted: Collection[tuple[str, str]]) -> FlowRun:
            flowing = Flowing(self._model, self._together, counted)
            return kind(self._model, into, self._context.tellers, subject, flowing)

        run = search(ledger, ())
        self.gaps.note(run, machines, own, search, alone=kind is MachineFlowRun)
        return run

    def _untainted(self, main: Run) -> Iterator[Arrival]:
        for machine, names, watchers in main.companies:
            for effect in (*machine.effects, *machine.decisions):
                if main.first(watchers.by_question.get(("asked", effect.node)), range(len(names))):
                    yield arrival(self._model, machine, effect)

    def _follow(
        self, run: FlowRun, machines: list[Machine], theirs: Any, keep: Callable[[Flow], None], *, alone: bool = False
    ) -> None:
        """`keep` is called even if an allowance ends the work half way."""
        ledger, search = run.ledger, run.search
        report_coverage(ledger, search, run.stopped, what="the flow search")
        dropped = report_breaches(run, None if alone else self._context.alone)
        reached, counts = tuple(arrivals(run, machines)), tuple(counts_read(run, machines))
        flow = Flow(search.count, search.transitions, 0, search.complete, reached, counts)
        flow = replace(flow, left_to_handlers=tuple(left_to_handlers(run, machines)))
        try:
            if isinstance(run, WorldRun) and run.arrangements:
                tick = ledger.budget.ticker(ledger.name, "counting states", search)
                flow = replace(flow, states=run.arrangements.states_stood_for(search, tick))
            with ledger.stage("reference", "the comparison of the flow search with the reference"):
                flow = replace(flow, compared=compare_flow(run, theirs, flow, dropped, alone=alone))
        finally:
            keep(flow)


@contextmanager
def _beside(own: Ledger, what: str) -> Iterator[Ledger]:
    ledger = own.fresh()
    with ledger.stage("flow", what):
        try:
            yield ledger
        except (Unprovable, TooLarge) as error:
            ledger.skip(what, f"it is past what the engine can hold: {error}")
    if own.stops and ledger.not_run:  # one note of an interrupt or a timeout is enough, beside what it left out
        ledger.stops = []
    own.absorb(ledger)


def _as_the_main_search(own: Ledger, reached: Iterable[Arrival]) -> Flow | None:
    main = own.instance
    return Flow(main.states, main.transitions, main.compared, main.complete, tuple(reached)) if main else None


def _with_children(alone: Flow, joint: Flow) -> Flow:
    highest: dict[tuple[str, str, bool], Arrival] = {}
    for each in (*alone.arrivals, *joint.arrivals):
        known = highest.setdefault(key := (each.machine, each.name, each.is_decision), each)
        highest[key] = max(known, each, key=lambda one: (one.rank, one.tainted))
    return replace(
        alone,
        complete=alone.complete and joint.complete,
        arrivals=tuple(highest.values()),
        counts=tuple(dict.fromkeys((*alone.counts, *joint.counts))),
        joint_states=joint.states,
        left_to_handlers=tuple(highest_left([alone, joint])),
    )


def _cuts(run: Run) -> set[tuple[str, Question]]:
    owners = [("", run.watchers), *((each.machine.qualified, each.watchers) for each in run.companies)]
    return {
        (owner, question)
        for owner, watchers in owners
        for question, watcher in watchers.by_question.items()
        if question[0] in _CUTS and run.first(watcher, range(watcher.length))
    }


def _name_new_cuts(run: Run, main: Run) -> None:
    """The flow search also offers unlisted outcomes, so it may meet a bound that the main search did not."""
    cuts = _cuts(run)
    if any(question[0] == "unbounded data" for _, question in cuts):
        run.ledger.stopped("a part of the flow search", "where data kept growing past its `disclosed` domain")
    if main.search.complete and (new := sorted({_CUTS[str(question[0])] for _, question in cuts - _cuts(main)})):
        run.ledger.stopped(
            "a part of the flow search",
            f"at {' and at '.join(new)}, after an outcome that is not among the inputs",
            hint="list the outcomes under `inputs` to see the path",
        )
