"""The liveness properties of a machine alone."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from polynb.checker.cycles import Family, Graph, Lasso
from polynb.checker.ledger import Ledger
from polynb.checker.machine_run import MachineRun
from polynb.checker.narration import Narrator
from polynb.checker.report import FairGroup, Step, Witness
from polynb.checker.wording import spell
from polynb.diagnostics import Code
from polynb.encoding.alone import Alone, Span
from polynb.encoding.monitors import AskedSearch
from polynb.engine.arrays import Array, observe
from polynb.engine.system import Block
from polynb.model.expressions import Expression
from polynb.model.machines import Liveness, Outcome
from polynb.model.statements import After
from polynb.model.types import State
from polynb.model.walk import walk


def describe_lasso(liveness: Liveness) -> str:
    if liveness.trigger:
        return f"after `{liveness.trigger.text}`, a fair run can go on for ever without reaching the goal"
    return "a fair run can go on for ever without reaching the goal"


def lasso_witness(ledger: Ledger, name: str, initial: State, trace: tuple[Step, ...], lasso: Lasso) -> Witness:
    fairness = tuple(FairGroup(*group) for group in lasso.fairness)
    return ledger.witness(name, initial, trace, cycle=lasso.cycle, fairness=fairness)


def report_unproved(ledger: Ledger, unproved: list[Liveness]) -> None:
    """For properties with no lasso, in a search that cut some step."""
    if not ledger.hit_a_bound:
        for liveness in unproved:
            message = "no lasso was found, but some steps were cut, so the property is not established"
            ledger.add(Code.BOUND_HIT, liveness.name, liveness.node, message)


def check_liveness(run: MachineRun, properties: list[Liveness]) -> None:
    machine, ledger = run.machine, run.ledger
    plain = _Decider(run, run.narrator)
    asked_actions = {each.action for each in walk(machine) if isinstance(each, Outcome | After)}
    holding, asked = [], None
    for liveness in properties:
        if witness := plain.refute(liveness):
            ledger.add(Code.LIVENESS_LASSO, liveness.name, liveness.node, describe_lasso(liveness), witness)
        else:
            holding.append(liveness)
    if plain.graph.has_cut:
        report_unproved(ledger, holding)
    for liveness in holding:
        named = [each.action for group in liveness.fair for each in group if each.action in asked_actions]
        if not named:
            continue
        if asked is None:
            narrator, stopped = run.beside(liveness.name, AskedSearch(run.environment, run.initial, set()), "liveness")
            if stopped:
                raise stopped
            asked = _Decider(run, narrator)
        run.side_sizes[liveness.name] = asked.narrator.search.transitions
        if witness := asked.refute(liveness):
            actions = ", ".join(dict.fromkeys(named))
            message = f"this holds only if {actions} can come unasked: otherwise {describe_lasso(liveness)}"
            ledger.add(None, liveness.name, liveness.node, message, witness)
            ledger.assumptions.append(f"{liveness.name} assumes that {actions} can come unasked")


class _Decider:
    def __init__(self, run: MachineRun, narrator: Narrator) -> None:
        self.run, self.narrator = run, narrator
        run.budget.require_whole(narrator.search)
        tick = run.budget.ticker(run.ledger.name, "looking for fair cycles", narrator.search)
        self.graph = Graph(narrator.search, run.budget.max_bytes, tick)

    def refute(self, liveness: Liveness) -> Witness | None:
        trigger = self._holds(liveness.trigger.condition) if liveness.trigger else None
        lasso = self.graph.lasso(trigger, self._holds(liveness.goal), list(_families(self.narrator.alone, liveness)))
        if lasso is None:
            return None
        return lasso_witness(self.run.ledger, liveness.name, self.run.initial, self.narrator.steps(lasso.steps), lasso)

    def _holds(self, condition: Expression) -> Array:
        block = Block()
        return observe(self.narrator.search, block, self.narrator.alone.reader(block).scalar(condition))


def _families(alone: Alone, liveness: Liveness) -> Iterator[Family]:
    for group in liveness.fair:
        spans = [span for each in group if (span := alone.span(each.action))]
        if len(group) == len(spans) == 1 and group[0].each_input:
            yield _each_input(spans[0])
        elif spans or not group[0].each_input:
            yield one_group(" | ".join(each.action for each in group), [(span.first, span.stop) for span in spans])


def one_group(name: str, ranges: list[tuple[int, int]]) -> Family:
    def group_of(ordinals: Array) -> Array:
        member = np.zeros(len(ordinals), np.bool_)
        for first, stop in ranges:
            member |= (first <= ordinals) & (ordinals < stop)
        return member.astype(np.int8) - 1

    return Family(group_of, lambda _: name)


def _each_input(span: Span) -> Family:
    def group_of(ordinals: Array) -> Array:
        return np.where((span.first <= ordinals) & (ordinals < span.stop), (ordinals - span.first) // span.branches, -1)

    def name(group: int) -> str:
        action, data, claims = span.offering.input(group)
        return f"{action}({', '.join(map(spell, data.values()))})" + (f" by {spell(claims)}" if claims else "")

    return Family(group_of, name, span.offering.size)
