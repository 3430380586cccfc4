"""The liveness properties of a configuration. Delivery is always fair."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator

import numpy as np
import rfc8785

from polynb.checker.budget import Stopped
from polynb.checker.cycles import Family, Graph, Lasso
from polynb.checker.liveness import describe_lasso, lasso_witness, report_unproved
from polynb.checker.refinement import describe
from polynb.checker.report import Witness
from polynb.checker.together.runs import WorldRun
from polynb.diagnostics import Code
from polynb.encoding.together.configuration import Move, WorldReader
from polynb.encoding.together.global_states import TIMERS
from polynb.engine import ir
from polynb.engine.arrays import Array, observe
from polynb.engine.system import Block
from polynb.model.machines import Liveness, Offer
from polynb.model.plans import Actor


def check_liveness(run: WorldRun, properties: list[Liveness]) -> None:
    ledger, search = run.ledger, run.search
    if run.arrangements:  # a cycle of arrangements need not be a cycle of states, nor a fair one
        search, stopped = ledger.budget.explore(
            run.product.system, ledger.name, "searching in full for liveness", asks="liveness"
        )
        if stopped:
            raise Stopped(stopped)
    ledger.budget.require_whole(search)
    graph = Graph(search, ledger.budget.max_bytes, ledger.budget.ticker(ledger.name, "looking for fair cycles", search))
    decider, holding = _Decider(run, graph), []
    for liveness in properties:
        if found := decider.refute(liveness):
            member, lasso = found
            witness = lasso_witness(ledger, liveness.name, run.initial, run.steps(search, lasso.steps), lasso)
            message = (f"for `{member.address}`, " if member else "") + describe_lasso(liveness)
            ledger.add(Code.LIVENESS_LASSO, liveness.name, liveness.node, message, witness, hint=_idle_timer(witness))
        else:
            holding.append(liveness)
    if graph.has_cut:
        report_unproved(ledger, holding)


def _idle_timer(witness: Witness) -> str | None:
    loop = witness.trace[witness.cycle :]
    for address, timers in loop[0].pre.get(TIMERS, {}).items():
        for key, timer in timers.items():
            if all(key in step.pre.get(TIMERS, {}).get(address, ()) and step.timer != key for step in loop):
                return f"the timer `{key}` of `{address}` never fires here; `{timer['action']}` is fair only if listed"
    return None


class _Decider:
    def __init__(self, run: WorldRun, graph: Graph) -> None:
        self.run, self.world, self.graph = run, run.world, graph
        self.labels = np.unique(graph.labels)
        self.moves = [run.product.move(label) for label in self.labels.tolist()]
        self._exists: dict[str, bool] = {}

    def exists(self, actor: Actor) -> bool:
        if actor.address not in self._exists:
            troupe, instance = self.world.place(actor)
            self._exists[actor.address] = bool(observe(self.graph.search, Block(), troupe.exists(instance)).any())
        return self._exists[actor.address]

    def refute(self, liveness: Liveness) -> tuple[Actor | None, Lasso] | None:
        block, search, families = Block(), self.graph.search, list(self._families(liveness))
        conditions = list(self.run.product.conditions(WorldReader(self.world, block), liveness))
        some = liveness.binder is not None and liveness.binder[0] == "exists"
        if some and liveness.trigger is None:
            conditions = [(None, None, ir.any_of(goal for _, _, goal in conditions))]
        first = None
        for member, trigger, goal in conditions:
            if member is None or self.exists(member):
                triggers = None if trigger is None else observe(search, block, trigger)
                lasso = self.graph.lasso(triggers, observe(search, block, goal), families)
                first = first or (lasso and (member, lasso))
                if bool(lasso) != some:
                    return first if lasso else None
        return first

    def _family(self, key: Callable[[Move], Hashable], groups: dict[Hashable, str], any_result: bool = False) -> Family:
        """`groups` names the groups in order, by the key of their moves."""
        numbers = {group: number for number, group in enumerate(groups)}
        table, names = np.array([numbers.get(key(move), -1) for move in self.moves], np.int32), list(groups.values())

        def group_of(labels: Array) -> Array:
            return table[np.searchsorted(self.labels, labels)]

        return Family(group_of, names.__getitem__, len(names), any_result)

    def _families(self, liveness: Liveness) -> Iterator[Family]:
        for offers in liveness.fair:
            pairs = [
                (actor.address, each.action)
                for each in offers
                for actor in self.world.named(each)
                if self.exists(actor)
            ]
            if len(offers) > 1:
                name = " | ".join(map(self._spell, offers))
                yield self._family(lambda move, pairs=pairs: _own(move) in pairs, {True: name})  # type: ignore[misc]
            elif offers[0].each_input:
                yield self._family(lambda move: (_own(move), _data(move)), self._accepted_inputs(pairs))
            else:
                yield self._family(_own, {pair: ".".join(pair) for pair in pairs})
        deliveries = (move for move in self.moves if move.message)
        names = {_message(move): f"deliver {describe(move.input)} -> {move.actor.address}" for move in deliveries}
        yield self._family(_message, names, any_result=True)

    def _spell(self, offer: Offer) -> str:
        many = [actor.address for actor in self.world.named(offer)] != [offer.group]
        index = f"[{'*' if offer.index is None else offer.index}]" if many else ""
        return f"{offer.group}{index}.{offer.action}"

    def _accepted_inputs(self, pairs: list[tuple[str, str]]) -> dict[Hashable, str]:
        accepted = map(self.run.product.move, np.unique(self.graph.labels[self.graph.accepted]).tolist())
        moves = [(pairs.index(own), _data(move), move) for move in accepted if (own := _own(move)) and own in pairs]
        return {
            (_own(move), data): f"{move.actor.address}.{describe(move.input)}"
            for _, data, move in sorted(moves, key=lambda each: each[:2])
        }


def _own(move: Move) -> tuple[str, str] | None:
    """The instance and action of an input or a timer."""
    return None if move.message else (move.actor.address, move.input.action)


def _data(move: Move) -> bytes:
    return rfc8785.dumps([move.input.data, move.input.claims])


def _message(move: Move) -> Hashable:
    return rfc8785.dumps(move.message)
