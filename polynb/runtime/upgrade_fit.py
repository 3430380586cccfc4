"""Whether an instance's fields, family and pending work fit another build. Each misfit is a reason, in words."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from polynb.model.evaluator import deliverable
from polynb.model.machines import Effect, Parameter
from polynb.model.proposals import scopes_of_machines
from polynb.model.statements import After, Spawn
from polynb.model.types import Opaque, Ref, State, Type, Value
from polynb.model.values import conforms
from polynb.model.walk import find
from polynb.runtime import pending
from polynb.runtime.arrivals import leaves
from polynb.runtime.build import Build, Running
from polynb.runtime.journal.builds import Builds
from polynb.runtime.models.calls import calls_of
from polynb.runtime.pending import Intent
from polynb.runtime.runs import Run, Work
from polynb.trust.errors import Refusal

# What the gate's verdict, or the safety of a retry, rested on.
_TERMS = {
    "risk": "class",
    "labels": "labels",
    "targets": "targets",
    "idempotent": "idempotency",
    "uses": "credential",
    "to": "recipient",
    "audience": "audience",
}


class Fit:
    def __init__(self, build: Build, earlier: Builds) -> None:
        self._build, self._earlier = build, earlier
        self._scopes = scopes_of_machines(build.model)

    def of_state(self, run: Run, running: Running, state: State) -> Iterator[str]:
        for field in running.machine.fields:
            if not conforms(field.type, state[field.name]):
                yield f"its `{field.name}` is outside the field's new type"
                return
        if run.scope not in self._scopes.get(running.machine.qualified, ()):
            yield f"the new build does not run {running.machine.name} in the scope {run.scope!r}"
        if run.status != "poisoned" and running.evaluator.is_terminal(state) != (run.status == "terminal"):
            yield "it has ended, and would be live again" if run.status == "terminal" else "it is live, and would end"

    def of_sorts(self, work: Work, run: Run, running: Running) -> Iterator[str]:
        """Keys, digests, principals and addresses are all strings, so only the earlier build tells them apart."""
        fields = [each for each in running.machine.fields if each.name in run.state]
        held = {each.name: _sorts(each.type, run.state[each.name]) for each in fields}
        if not any(held.values()):
            return
        try:
            before = self._as_of(work, run, run.seq).machine
        except Refusal as refusal:
            yield f"its earlier build cannot be read: {refusal.message}"
            return
        for field in before.fields:
            if field.name in held and _sorts(field.type, run.state[field.name]) != held[field.name]:
                yield f"its `{field.name}` holds a value of another type than the field now has"

    def _as_of(self, work: Work, run: Run, seq: int) -> Running:
        """Its machine in the latest build that its chain names, up to this event."""
        bodies = (event.read() for at in range(seq, -1, -1) if (event := work.event(run.id, at)))
        certificate = next((body["certificate"] for body in bodies if "certificate" in body), "")
        return self._earlier(certificate).build.machines[run.machine or ""]

    def of_tie(self, parent: Run, child: Run) -> Iterator[str]:
        ties, running = child.ties, self._build.machines.get(parent.machine or "")
        if running is None or "live" not in (parent.status, child.status):
            return
        had = (child.machine, False, ties.on_complete, ties.on_parent_terminal)
        spawns = (each for each in find(running.machine.actions, Spawn) if ties.key in each.tag.keys)
        if had not in [(each.machine, each.detached, each.on_complete, each.on_parent_terminal) for each in spawns]:
            yield f"{running.machine.name} no longer spawns `{ties.key}` as it spawned {child.id!r}"

    def of_work(self, work: Work, run: Run, running: Running, incoming: Iterable[Intent]) -> Iterator[str]:
        for message in incoming:
            if run.machine in message.receivers and not _takes(running, message.name, message.data):
                yield f"the message `{message.name}` from {message.run!r} is on its way, and no longer fits an action"
        for timer in pending.all_timers(work.connection, run=run.id):
            armings = (each for each in find(running.machine.actions, After) if timer.key in each.tag.keys)
            if all(each.action != timer.action for each in armings) or not _takes(running, timer.action, timer.data):
                yield f"its timer `{timer.key}` will deliver `{timer.action}`, which the new build does not arm so"
        for intent in pending.all_intents(work.connection, run=run.id):
            yield from self._of_message(work, intent) if intent.op == "send" else self._of_intent(work, running, intent)

    def _of_message(self, work: Work, message: Intent) -> Iterator[str]:
        target = work.run(message.to) if message.to else None
        running = self._build.of(target) if target and target.machine in message.receivers else None
        if running and not _takes(running, message.name, message.data):
            yield f"its message `{message.name}` to {message.to!r} no longer fits an action"

    def _of_intent(self, work: Work, running: Running, intent: Intent) -> Iterator[str]:
        machine, waiting = running.machine, f"its waiting `{intent.name}`"
        declared = machine.decisions if intent.op == "decide" else machine.effects
        effect = next((each for each in declared if (each.name, each.kind) == (intent.name, intent.kind)), None)
        if effect is None:
            yield f"{waiting} is no longer declared with the kind {intent.kind!r}"
        elif not _fits(effect.parameters, intent.data):
            yield f"the payload of {waiting} no longer fits its parameters"
        elif effect.retry.attempts != intent.attempts:
            yield f"{waiting} has {intent.attempts} attempts, and the new build gives {effect.retry.attempts}"
        elif intent.phase == "Running" and work.now <= (intent.deadline or 0):
            yield f"an attempt at `{intent.name}` is under way, and its result would be lost; try again when it ends"
        elif intent.phase != "Pending" or intent.tier:
            yield from self._of_terms(work, intent, effect)

    def _of_terms(self, work: Work, intent: Intent, effect: Effect) -> Iterator[str]:
        try:
            earlier = self._as_of(work, run := work.known(intent.run), intent.seq)
        except Refusal as refusal:
            yield f"the build that emitted its waiting `{intent.name}` cannot be read: {refusal.message}"
            return
        before = earlier.declared(intent.op, intent.name)
        if intent.tier:
            routes = (calls_of(earlier, before), calls_of(self._build.machines[run.machine or ""], effect))
            was, now = ([call.provider for call in calls[: intent.tier + 1]] for calls in routes)
            if was != now:
                yield f"its waiting `{intent.name}` is at tier {intent.tier + 1}, and the new route goes otherwise"
        for name, term in _TERMS.items():
            if getattr(before, name) != getattr(effect, name):
                yield f"the gate has judged its waiting `{intent.name}`, whose {term} the new build changes"


def _sorts(type_: Type, value: Value) -> Counter[tuple[Type, Value]]:
    found = leaves(type_, value)
    return Counter((leaf, held) for leaf, held in found if isinstance(leaf, Opaque | Ref) and held is not None)


def _fits(parameters: Sequence[Parameter], data: State) -> bool:
    names = {each.name for each in parameters}
    return data.keys() == names and all(deliverable(each, data[each.name]) for each in parameters)


def _takes(running: Running, action: str, data: State) -> bool:
    found = running.actions.get(action)
    return found is not None and found.handler is not None and _fits(found.parameters, data)
