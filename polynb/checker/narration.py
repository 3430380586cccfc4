"""Retells the engine's positions as states and steps that a person can read."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from polynb.checker.report import Step
from polynb.diagnostics import Span
from polynb.encoding.alone import Alone
from polynb.engine.search import Position, Search
from polynb.model.closures import Intent
from polynb.model.domains import Input
from polynb.model.evaluator import Evaluator
from polynb.model.machines import Field
from polynb.model.types import State
from polynb.model.values import conforms

STUTTER = "(stutter)"
MOST_INPUTS_TRIED = 4096


class Refusal(NamedTuple):
    """Of the `total` inputs of an action that were tried, `inputs` were refused at one place."""

    action: str
    reason: str
    span: Span | None
    inputs: int
    total: int
    example: State
    instance: str | None = None


def fits(field: Field, value: object) -> bool:
    return conforms(field.type, value) and (field.check is None or field.check.admits(value))


class Teller:
    """Tells the steps of one machine by running its model, which also knows the values that escaped."""

    def __init__(self, evaluator: Evaluator, spans: Mapping[str, Span]) -> None:
        self.evaluator, self.machine, self.spans = evaluator, evaluator.machine, spans

    def step(self, pre: State, input_: Input, address: str = "self") -> Step:
        result = self.evaluator.deliver(pre, input_, address)
        handler = self.machine.action(input_.action).handler
        changed = (field for field in self.machine.fields if result.post[field.name] is not pre[field.name])
        return Step(
            pre,
            input_.action,
            input_.data,
            result.post,
            input_.claims,
            result.kind if all(fits(field, result.post[field.name]) for field in changed) else "cut",
            result.reason,
            tuple(map(self._with_kind, result.intents)),
            self.spans.get(handler.node) if handler else None,
            self.spans.get(result.node) if result.node else None,
        )

    def refusals(self, state: State, inputs: Iterable[Input], instance: str | None = None) -> list[Refusal]:
        refusals: dict[tuple[str, str | None, str | None], Refusal] = {}
        tried = Counter[str]()
        for input_ in inputs:
            result = self.evaluator.deliver(state, input_, instance or "self")
            tried[input_.action] += 1
            if result.kind != "accepted":
                span, reason = self.spans.get(result.node or ""), result.reason or "unhandled"
                first = Refusal(input_.action, reason, span, 0, 0, input_.data, instance)
                known = refusals.get(key := (input_.action, result.reason, result.node), first)
                refusals[key] = known._replace(inputs=known.inputs + 1)
        return [refusal._replace(total=tried[refusal.action]) for refusal in refusals.values()]

    def _with_kind(self, intent: Intent) -> Intent:
        if "effect" in intent:
            return intent | {"kind": self.machine.effect(intent["effect"]).kind}
        if "decision" in intent:
            return intent | {"kind": f"{'decision' if intent['op'] == 'decide' else 'outcome'}.{intent['decision']}"}
        return intent


class Narrator:
    """For one search of a machine alone."""

    def __init__(self, alone: Alone, search: Search, teller: Teller) -> None:
        self.alone, self.search, self.teller = alone, search, teller
        self.decode = alone.fields.decoder(search.layout)

    def state(self, index: int) -> State:
        return self.decode(self.search.store.state(index))

    def step(self, position: Position) -> Step:
        pre = self.state(position.state)
        if position.ordinal is None:
            return Step(pre, STUTTER, {}, pre, result="unhandled")
        return self.teller.step(pre, self.alone.input(position.ordinal))

    def steps(self, positions: Sequence[Position]) -> tuple[Step, ...]:
        return tuple(map(self.step, positions))

    def trace(self, hit: Position) -> tuple[Step, ...]:
        """The first shortest path to a state, or through a step."""
        return self.steps([*self.search.path(hit.state), *([] if hit.ordinal is None else [hit])])

    def refusals(self, state: State) -> list[Refusal]:
        inputs = (
            offering.input(position)
            for offering in self.alone.environment.offerings
            for position in range(0, offering.size, -(-offering.size // MOST_INPUTS_TRIED))
        )
        return self.teller.refusals(state, inputs)
