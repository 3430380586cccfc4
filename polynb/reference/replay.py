"""Judges a witness by taking its steps, with no search. Each function says what is wrong, or returns None."""

from collections.abc import Sequence

from polynb.reference.asking import Asking, Pending
from polynb.reference.check import STUTTER, Finding
from polynb.reference.expressions import Frame
from polynb.reference.inputs import Inputs
from polynb.reference.lasso import still_owed
from polynb.reference.properties import Invariant, Liveness, Never, PathProperty, RejectProperty
from polynb.reference.semantics import Input, Semantics
from polynb.reference.types import Data


class Replay:
    def __init__(self, machine: Semantics, inputs: Inputs, finding: Finding) -> None:
        self._machine, self._inputs, self._finding = machine, inputs, finding
        self._asking = Asking(machine)
        self._claim = next((claim for claim in machine.properties if claim.name == finding.subject), None)
        self._steps: list[Frame] = []
        self._ordinals: list[int | None] = []
        self._states = [machine.initial]

    def run(self, claimed: Sequence[Data]) -> str | None:
        code, subject, witness = self._finding[:3]
        if witness is None:
            effect = self._machine.effects.get(subject)
            noted = code == "PL3901" and isinstance(self._claim, Liveness)
            return None if noted or (effect and code in effect.faults) else f"nothing shows {code} for `{subject}`"
        if len(claimed) != len(witness):
            return f"it has {len(witness)} steps and {len(claimed)} states"
        for number, (given, state) in enumerate(zip(witness, claimed, strict=True), 1):
            if problem := self._take(Input(*given), state):
                return f"step {number} {problem}"
        if code in ("PL3301", ""):
            return self._lasso()
        if not self._is_shown():
            return f"its end does not show {code}" + (f" for `{subject}`" if subject else "")
        if code == "PL3002" and isinstance(self._claim, Never):
            marked = self._finding.environment == "unconstrained"
            if marked == self._is_constrained():
                return "it is constrained, and marked as not" if marked else "it is not constrained, and not so marked"
        return None

    def _take(self, given: Input, claimed: Data) -> str | None:
        state, ordinal = self._states[-1], self._inputs.ordinal(given)
        if self._machine.outside(state):
            return "follows a step that is cut"
        if ordinal is None and (given != STUTTER or self._finding.cycle is None):
            return f"takes an input that is not offered: {given.action} {given.data}"
        step = self._machine.attempt(state, given)
        post = state if step.post is None else step.post
        self._steps.append(step)
        self._ordinals.append(ordinal)
        self._states.append(post)
        return None if post == claimed else f"leads to {post}, not to {claimed}"

    def _is_shown(self) -> bool:
        machine, claim, steps, end = self._machine, self._claim, self._steps, self._states[-1]
        code, subject = self._finding[:2]
        outside, accepted = machine.outside(end), [step for step in steps if step.post is not None]
        match code:
            case "PL3001":
                return isinstance(claim, Invariant) and not outside and not claim.holds(Frame(end))
            case "PL3201":
                exempt = machine.service or outside or machine.is_terminal(end)
                return not exempt and all(machine.attempt(end, given).post is None for given in self._inputs)
            case "PL3003":
                return isinstance(claim, RejectProperty) and bool(steps) and not claim.holds(steps[-1])
            case "PL4001":
                return isinstance(claim, PathProperty) and self._breaks_at_end(claim)
            case "PL4003" if not steps:
                return subject in machine.effects and machine.effects[subject].unguarded
        if not steps or (last := steps[-1]).post is None:
            return False
        decision = machine.decisions.get(subject)
        match code:
            case "PL6201":
                # That no confidence holds the answer back is a fact about every state, which one path cannot show.
                return bool(decision and decision.is_ok(last.action, last.data) and machine.is_risky(last.intents))
            case "PL6203":
                answered = decision is None or any(decision.is_ok(step.action, step.data) for step in accepted)
                return not answered and f"outcome.{subject}" in machine.kinds(last.intents)
            case "PL4002" if self._ordinals[-2:-1] != self._ordinals[-1:] or steps[-2].state != end:
                return False
        return (code, subject) in machine.faults(last, outside)

    def _breaks_at_end(self, claim: PathProperty) -> bool:
        monitor = claim.start()
        for step in self._steps:
            if monitor is None:
                return False
            if step.post is not None:
                monitor = claim.advance(monitor, self._machine.kinds(step.intents))
        return monitor is None

    def _after(self, pending: Pending, step: Frame) -> list[Pending]:
        """What may be pending after a step. Empty if the step was not offered."""
        if step.action == STUTTER.action:
            offered = any(self._is_offered(pending, action) for action in self._machine.actions)
            return [] if offered else [pending]
        if self._finding.code == "PL3301":
            return [pending]
        if step.post is None:
            return [pending] if self._asking.offers(pending, step.action) else []
        return self._asking.after(pending, step.action, step.intents)

    def _is_offered(self, pending: Pending, action: str) -> bool:
        return self._finding.code == "PL3301" or self._asking.offers(pending, action)

    def _pending_after(self, steps: Sequence[Frame]) -> set[Pending]:
        possible: set[Pending] = {()}
        for step in steps:
            possible = {after for pending in possible for after in self._after(pending, step)}
        return possible

    def _is_constrained(self) -> bool:
        sent = any(step.action in self._asking.sent for step in self._steps)
        return not sent and bool(self._pending_after(self._steps))

    def _lasso(self) -> str | None:
        claim, start, states = self._claim, self._finding.cycle, self._states
        if not isinstance(claim, Liveness):
            return f"`{self._finding.subject}` is no liveness property"
        if start is None or not 0 <= start < len(self._steps) or states[start] != states[-1]:
            return "its cycle does not close"
        owed = claim.trigger is None
        for number, state in enumerate(states):
            frame = Frame(state)
            owed = still_owed(owed, bool(claim.trigger and claim.trigger(frame)), claim.goal(frame))
            if number >= start and not owed:
                return f"it does not break `{claim.name}`"
        cycle = self._steps[start:]
        taken = {ordinal for ordinal, step in zip(self._ordinals[start:], cycle, strict=True) if step.post is not None}
        groups = self._inputs.groups(claim.fairness)
        untaken = frozenset(tuple(group) for group in groups if all(taken.isdisjoint(span) for span in group))
        # A step may answer any of several askings, so each way through the witness is followed.
        runs = {(pending, pending, untaken) for pending in self._pending_after(self._steps[:start])}
        for step in cycle:
            runs = {
                (first, after, frozenset(group for group in starved if self._is_enabled(group, step.state, pending)))
                for first, pending, starved in runs
                for after in self._after(pending, step)
            }
        closed = [starved for first, pending, starved in runs if first == pending]
        if not closed:
            return "it takes a step that is not offered there, or cannot be taken again"
        return "its cycle is not fair: a group stays enabled and is never taken" if all(closed) else None

    def _is_enabled(self, group: Sequence[range], state: Data, pending: Pending) -> bool:
        inputs = (self._inputs.at(ordinal) for span in group for ordinal in span)
        return any(
            self._is_offered(pending, given.action) and self._machine.attempt(state, given).post is not None
            for given in inputs
        )
