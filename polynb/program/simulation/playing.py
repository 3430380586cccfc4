"""Plays a witness. Each step comes as in a real run where that gives the witness's step, and is injected otherwise."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

import msgspec
from sqlalchemy import select

from polynb.checker.narration import STUTTER
from polynb.checker.report import Entry, Step, Witness
from polynb.model import types as t
from polynb.model.machines import Effect, Machine, Outcome
from polynb.model.modules import Configuration
from polynb.model.plans import member_addresses
from polynb.model.statements import Signal, Spawn
from polynb.model.walk import find
from polynb.program.simulation import samples, starts
from polynb.program.simulation.controls import is_unasked
from polynb.program.simulation.listing import Pending
from polynb.program.simulation.results import nested
from polynb.program.simulation.scratch import length
from polynb.program.simulation.settling import TIMED_OUT, Settling
from polynb.runtime import arrivals, schema
from polynb.runtime.events import Body
from polynb.runtime.models.calls import next_tier_id

Way = Callable[[], object]

_PARENT, _SELF, _DENIAL = "parent", "self", "SendDenied"
_MOST_LOSSES = 10


class Parted(Exception):
    """No way of taking a step gives what the witness has."""


class Player:
    def __init__(self, sim: Settling, witness: Witness, entry: Entry, search: str) -> None:
        self._sim, self._witness = sim, witness
        self._bodies: dict[str, t.Value] = {}  # for each representative, its sample or what an outcome brought
        self._root: str | None = None  # the instance of a machine that was checked with no configuration
        self._joint = True  # whether its states hold several instances
        model = sim._kernel.build.model
        modules = sorted((each.name for each in model.modules), key=lambda name: name != entry.module)
        fitting = [each for module in modules for each in starts.startable(model, module) if self._starts(each[1])]
        # A configuration's search also checks "Server as main", its machine alone from an overridden start.
        names = [entry.subject.partition(" as ")[0]] * (" as " in entry.subject) + [search, entry.machine]
        self.title, owner = next((each for name in names for each in fitting if each[0] == name), fitting[0])
        self._begin(owner)

    def _starts(self, owner: Machine | Configuration) -> bool:
        initial = self._witness.initial
        if isinstance(owner, Machine):
            return initial.keys() == owner.initial.keys() or initial.get(_PARENT) == owner.initial
        addresses = {address for group in owner.groups for address in member_addresses(group)}
        return "(transit)" in initial and addresses == {name for name in initial if not name.startswith("(")}

    def _begin(self, owner: Machine | Configuration) -> None:
        sim, initial = self._sim, self._witness.initial
        if isinstance(owner, Machine):
            self._joint = initial.get(_PARENT) == owner.initial
            self._root = sim._free_id(owner.name)
            state = initial[_PARENT] if self._joint else initial
            starts.create_alone(sim, owner, self._written(owner.fields, state))
        else:
            starts.create_configuration(sim, owner)
        starts.create_services(sim)

    def play(self, steps: int) -> None:
        """Raises Parted, with the steps before that one taken."""
        sim = self._sim
        sim.hold_gate = True
        try:
            for number, step in enumerate(self._witness.trace[:steps], 1):
                sim._witness_step = number
                if step.action != STUTTER and not self._take(step):
                    raise Parted(f"The runtime does not take step {number:,} as the witness does, so it stops there.")
        finally:
            sim.hold_gate, sim._witness_step = False, None

    def _take(self, step: Step) -> bool:
        sim, id_ = self._sim, self._address(step.target)
        if step.via == "escalate":  # it changes no instance; the delivery or the denial that follows does
            return True
        if step.via == "deny":
            message = next(self._messages(step, id_), None)
            if message:
                sim.inject_denial(message, timed_out=bool(step.message and step.message.get("escalated")))
            return message is not None
        known = {each.id for each in sim._waiting()}
        ways = list(self._ways(step, id_))
        before = length(sim._store)
        if not any(self._tries(way, lambda: self._agrees(step, id_, before), len(ways) > 1) for way in ways):
            return False
        for item in sim._waiting():
            if item.id not in known and item.sort not in ("timer", "message"):
                # A denial would deliver an outcome that the witness does not have here, so that one is left unheard.
                self._tries(partial(sim.propose, item), partial(self._took_no_step, length(sim._store)))
        return True

    def _tries(self, way: Way, succeeded: Callable[[], bool], undo: bool = True) -> bool:
        sim = self._sim
        image, moves, denials = sim._store.image() if undo else b"", len(sim._moves), dict(sim._denials)
        bodies = dict(self._bodies)
        if way() is not False and succeeded():
            return True
        if undo:
            sim._store.restore(image)
            sim._kernel.changed.set()
            sim._moves[moves:], sim._denials, self._bodies = [], denials, bodies
        return False

    def _ways(self, step: Step, id_: str) -> Iterator[Way]:
        sim, running = self._sim, self._sim._running(id_)
        if step.via == "deliver" and step.action == _DENIAL:
            yield from (partial(sim.deliver, each) for each in sim._waiting() if self._is_denial(each, step, id_))
        if step.action not in running.actions:
            return
        parameters = running.actions[step.action].parameters
        if step.via == "deliver" or self._root:
            yield from (partial(self._deliver, each) for each in self._messages(step, id_))
        own = [each for each in sim._waiting() if each.instance == id_]
        if step.via == "timer" or self._root:
            timers = (each for each in own if each.sort == "timer" and each.action == step.action)
            yield from (partial(sim.fire, each) for each in timers if step.timer in (None, each.what))
        if step.via in ("input", "outcome"):
            oldest = {each.what: each for each in reversed(own) if each.sort not in ("timer", "message")}
            for item in reversed(oldest.values()):
                effect = sim._effect(item)
                outcomes = (each for each in effect.outcomes if each.action == step.action)
                yield from (partial(self._conclude, item, effect, each, step) for each in outcomes)

        def give(method: Callable[..., object], **options: bool) -> None:
            if step.via == "deliver" and (message := next(self._messages(step, id_), None)):
                sim.lose(message)  # its gate would not let it through, and the checker tries each verdict
            data = self._written(parameters, step.data, id_)
            method(id_, step.action, data or None, claims=step.claims, **options)

        yield partial(give, sim.inject if step.via != "input" or is_unasked(running, step.action) else sim.act)
        if not self._joint and [*find(running.machine.actions, Spawn), *find(running.machine.actions, Signal)]:
            yield partial(give, sim.inject, alone=True)

    def _is_denial(self, item: Pending, step: Step, id_: str) -> bool:
        parts = (item.to, item.action, TIMED_OUT if item.reason == TIMED_OUT else "denied")
        return item.gate == "denied" and item.instance == id_ and all(each in parts for each in step.data.values())

    def _messages(self, step: Step, id_: str) -> Iterator[Pending]:
        """Those that could be the step's, the likeliest first."""
        sim, wanted = self._sim, step.message or {}
        found = [each for each in sim._waiting() if (each.sort, each.to, each.action) == ("message", id_, step.action)]
        found = [each for each in found if each.gate != "denied" and wanted.get("from") in (None, each.instance)]
        if not found or (target := sim._find(id_)) is None:
            return iter(())
        parameters = sim._running(id_).actions[step.action].parameters

        def unlikeness(item: Pending) -> tuple[bool, ...]:
            intent, sender = sim._intent(item), sim._find(item.instance)
            assert intent and sender
            origin = intent.lineage["claims"] and {
                "action": intent.lineage["intent"],
                "claims": intent.lineage["claims"],
            }
            crosses = sender.scope != target.scope
            return item.id != target.ties.awaits, crosses != ("from" in wanted), origin != wanted.get("origin")

        return iter(
            sorted((each for each in found if self._has_data(step, parameters, each.data, id_)), key=unlikeness)[:1]
        )

    def _pass_the_gate(self, item: Pending) -> bool:
        """The witness has it go through, so where the gate asks for a person, one approves."""
        sim = self._sim
        for _ in range(3):
            if (intent := sim._intent(item)) is None:
                return False
            if intent.escalation:
                sim.approve(item)
            elif sim._awaits_the_gate(intent):
                sim.propose(item)
        return (intent := sim._intent(item)) is not None and not intent.escalation

    def _deliver(self, item: Pending) -> bool:
        if through := self._pass_the_gate(item):
            self._sim.deliver(item)
        return through

    def _conclude(self, item: Pending, effect: Effect, outcome: Outcome, step: Step) -> bool:
        sim = self._sim
        if outcome.end == "failed":
            return self._fail(item)
        if not self._pass_the_gate(item):
            return False
        if outcome.end == "exhausted":
            left = item.attempts - item.attempt + 1
            for _ in range(left if left <= _MOST_LOSSES else 1):
                if (intent := sim._intent(item)) and not intent.escalation:
                    sim.lose(item, final=left > _MOST_LOSSES)
        else:
            self._succeed(item, effect, outcome, step)
        return True

    def _fail(self, item: Pending | None) -> bool:
        """A denial delivers `failed` too. A route may move on instead, and then each further tier fails."""
        while item:
            if self._pass_the_gate(item):
                self._sim.fail(item)
            following = next_tier_id(item.id)
            item = next((each for each in self._sim._waiting() if each.id == following), None)
        return True

    def _succeed(self, item: Pending, effect: Effect, outcome: Outcome, step: Step) -> None:
        sim, before, seen = self._sim, length(self._sim._store), set(self._bodies)
        parameters = sim._running(item.instance).actions[step.action].parameters
        data = self._written(parameters, step.data, item.instance)
        reply = nested({each.reply: data[each.parameter] for each in outcome.fillings if each.reply})
        if effect.answer is None:
            sim.settle(item, reply)
        else:
            options = {name: _filled(effect.answer, reply.get(name), t.CERTAIN) for name in ("conf", "margin")}
            cites = (sim._citable(item) or [])[: reply["cites"]["count"]] if reply.get("cites") else None
            unread = samples.sample(effect.answer)
            answer = reply.get("answer", unread)
            answer = unread | answer if isinstance(effect.answer, t.Record) else answer
            sim.answer(item, answer, cites=cites, **options)
        # The runtime has its own digests for what a source gives, so a new representative stands for what came.
        for taken in self._steps_since(before)[:1]:
            for each in (each for each in parameters if each.type in (samples.CONTENT, t.Items())):
                wanted, came = step.data[each.name], taken["data"].get(each.name)
                if wanted and came and str(wanted) not in seen and _count(wanted) == _count(came):
                    self._bodies[str(wanted)] = came

    def _steps_since(self, position: int) -> list[Body]:
        events = schema.events.c
        query = select(events.run, events.body).where(events.position > position, events.kind == "step")
        with self._sim._store.reading() as connection:
            rows = connection.execute(query.order_by(events.position)).all()
        return [{"run": run, **msgspec.json.decode(body)} for run, body in rows]

    def _took_no_step(self, position: int) -> bool:
        return not self._steps_since(position)

    def _agrees(self, step: Step, id_: str, before: int) -> bool:
        running, taken = self._sim._running(id_), self._steps_since(before)
        if not taken:  # only a denial that its sender does not declare takes none
            return step.action == _DENIAL and step.result == "unhandled"
        first, action = taken[0], running.actions.get(step.action)
        if action is None or (first["run"], first["action"]) != (id_, step.action):
            return False
        if not self._has_data(step, action.parameters, first["data"], id_):
            return False
        if "fault" in first:
            return step.result == "cut" and (self._joint or first["fault"]["code"] == "PL3102")
        if step.result != "cut" and (first["result"], first["reason"]) != (step.result, step.reason):
            return False
        states = step.post if self._joint else {_PARENT: step.post}
        moved = {each["run"] for each in taken}
        return all(
            self._is_in(self._address(name), state)
            for name, state in states.items()
            if not name.startswith("(") and (self._root or name in moved)
        )

    def _has_data(self, step: Step, parameters: samples.Typed, data: t.State, id_: str) -> bool:
        """The checker gives no names to item sets that a machine only passes on, so then their counts must agree."""
        leaves = (leaf for each in parameters for leaf in arrivals.leaves(each.type, step.data[each.name]))
        unnamed = any(isinstance(type_, t.Items) and value and "name" not in value for type_, value in leaves)

        def leaf(type_: t.Type, value: t.Value) -> t.Value:
            return _count(value) if unnamed and isinstance(type_, t.Items) else value

        wanted = self._held(parameters, step.data, id_)
        return samples.each_mapped(parameters, data, leaf) == samples.each_mapped(parameters, wanted, leaf)

    def _is_in(self, id_: str, state: t.State) -> bool:
        if (run := self._sim._find(id_)) is None:
            return False

        def as_checked(type_: t.Type, value: t.Value) -> t.Value:
            """To the check of a family, each member's own address is `self`."""
            named = self._sim._find(value) if isinstance(type_, t.Ref) and self._root and self._joint else None
            return self._root if named and named.ties.attached else value

        fields = self._sim._running(id_).machine.fields
        wanted = self._held(fields, state, id_)
        return samples.each_mapped(fields, run.state, as_checked) == samples.each_mapped(fields, wanted, as_checked)

    def _address(self, target: str | None) -> str:
        if self._root is None:
            return target or ""
        return self._root if target in (None, _PARENT) else f"{self._root}/{target}"

    def _written(self, parts: samples.Typed, values: t.State, id_: str | None = None) -> t.State:
        """The values as a person would write them, with a sample for each representative."""

        def leaf(type_: t.Type, value: t.Value) -> t.Value:
            if type_ == samples.CONTENT:
                return self._bodies.setdefault(value, samples.sample_body(value))
            if isinstance(type_, t.Items):
                return self._bodies.setdefault(str(value), value) if "name" in value else value
            if isinstance(type_, t.Ref) and self._root and value.partition("/")[0] == _SELF:
                is_own = id_ and (value != _SELF or self._sim._running(id_).machine.qualified == type_.machine)
                return (id_ if is_own else self._root) + value.removeprefix(_SELF)
            return value

        return samples.each_mapped(parts, values, leaf)

    def _held(self, parts: samples.Typed, values: t.State, id_: str) -> t.State:
        """The values as the kernel holds them."""
        written = self._written(parts, values, id_)
        with self._sim._store.transaction() as connection:
            return samples.each_mapped(parts, written, samples.storing(connection, self._sim.clock()))


def _count(value: t.Value) -> int | None:
    return value.get("count") if isinstance(value, dict) else None


def _filled(answer: t.Type, given: t.Value, unread: int) -> t.Value:
    """A record's confidence is by field, and the outcome may read only some."""
    if isinstance(given, dict) and isinstance(answer, t.Record):
        return {part.name: given.get(part.name, unread) for part in answer.parts}
    return given
