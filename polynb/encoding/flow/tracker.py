"""Follows taints in any product: it puts pending ones on inputs, and judges each accepted step.

The step functions carry them through fields, locals and intents unaided, as one more leaf of each body.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Iterator
from functools import partial

from polynb.encoding.codec import Codec
from polynb.encoding.flow.pending import Pending, TaintedTimer, Waiting
from polynb.encoding.flow.rules import Breach, Rules, is_claimant
from polynb.encoding.flow.taints import Scale, Taints
from polynb.encoding.intents import effect_of, receiver_of
from polynb.encoding.judging import Watchers
from polynb.encoding.steps import Arguments, Site, Taken
from polynb.encoding.symbolic import flatten, scalar, taints_in, with_taints
from polynb.encoding.tracking import FIRST_TRACKING_NOTE, Received, Tracker, Tracking
from polynb.engine import ir
from polynb.engine.ir import Expr
from polynb.engine.system import Block, System, Variable, Watcher
from polynb.model import statements as s
from polynb.model.domains import Environment
from polynb.model.flow import always_leaves_a_taint, answers_with_a_body, count_bodies, source_of
from polynb.model.machines import Action, Effect, Machine
from polynb.model.modules import Model
from polynb.model.types import State
from polynb.model.walk import find

_DATA_NOTE, _FIRST_BREACH_NOTE = FIRST_TRACKING_NOTE, FIRST_TRACKING_NOTE + 1
Notes = Iterable[tuple[int | Watcher, list[int]]]


class Flowing(Tracking):
    """For one product. `together` has the machines of each configuration of the program.

    `watchers` has a question (rule, machine, name) for each rule, and ("arrives", machine, node, level) for each
    effect and decision, where level 0 is the lowest taint and any other is one more than a rank. A retrieval that a
    step makes for anyone but the claimant hits ("unclaimed", machine, node). Levels also end the questions
    ("left", machine, node), of `Items` that no rule judges; ("sends", machine, node, receiver), of a message that a
    configuration should follow; and the same with "posts", where that message goes to an instance.

    The effects in `counted`, by machine and node, leave even the lowest taint pending, unlike in the language.
    """

    follows_taints = True

    def __init__(self, model: Model, together: list[set[str]], counted: Collection[tuple[str, str]] = ()) -> None:
        self.model, self.together, self.counted = model, together, counted
        self.breaches: list[Breach] = []
        self.scales: dict[str, Scale] = {}

    def begin(self, system: System, environments: list[Environment]) -> int:
        self.system, self.watchers = system, Watchers(system)
        self.taints = Taints(self.model, environments)
        return self.taints.top

    def tracker(self, codec: Codec, machine: Machine, instances: int, *, holds_timers: bool = False) -> Tracker:
        self._codec = codec
        self.scales[machine.qualified] = Scale(self.taints, machine)
        return _TaintTracker(self, machine, instances, holds_timers)

    def watch(self, block: Block, broken: Expr, breach: Breach, *facts: Expr) -> None:
        if broken.high:
            with block.when(broken):
                self.watchers.hit(block, ir.TRUE, *question_of(breach))
                block.note(_FIRST_BREACH_NOTE + len(self.breaches), *facts)
            self.breaches.append(breach)

    def watch_level(self, block: Block, scale: Scale, taints: Iterable[Expr], *question: Hashable) -> tuple[Expr, Expr]:
        """Gives the join of `taints`, and its level."""
        joined = scale.taints.join(block, list(taints))
        level = block.let(ir.select(ir.equal(joined, 0), 0, scale.rank(joined) + 1))
        for each in range(level.low, level.high + 1):
            self.watchers.hit(block, ir.equal(level, each), *question, each)
        return joined, level

    def noted_data(self, notes: Notes, action: Action) -> State | None:
        """The data of an input, with the taints that its branch put on it."""
        for leaves in (iter(values) for tag, values in notes if tag == _DATA_NOTE):
            return {each.name: self._codec.decode(each.type, leaves) for each in action.parameters}
        return None

    def noted_breaches(self, notes: Notes) -> Iterator[tuple[Breach, list[int]]]:
        for tag, values in notes:
            if isinstance(tag, int) and tag >= _FIRST_BREACH_NOTE:
                yield self.breaches[tag - _FIRST_BREACH_NOTE], values


def question_of(breach: Breach) -> tuple[str, str, str]:
    """A message is judged once, whoever sends it."""
    return (
        breach.rule,
        breach.machine.qualified if breach.effect else "",
        breach.effect.node if breach.effect else breach.name,
    )


def _unless_none(taint: Expr, name: Expr, _: Expr) -> Expr:
    return ir.select(ir.equal(name, 0), 0, taint)


class _TaintTracker(Tracker):
    def __init__(self, flowing: Flowing, machine: Machine, instances: int, holds_timers: bool) -> None:
        self._flowing, self._machine = flowing, machine
        self._scale = scale = flowing.scales[machine.qualified]
        self._rules, self._cut = Rules(flowing, scale, machine), Variable(0, 1)
        self._pending = {
            effect.node: Pending(flowing.system, scale.taints, effect, instances)
            for effect in (*machine.effects, *machine.decisions)
            if always_leaves_a_taint(machine, effect)
            or (scale.taints.top and answers_with_a_body(machine, effect))
            or (machine.qualified, effect.node) in flowing.counted
        }
        timed: dict[str, dict[str, None]] = {}
        for after in find(machine.actions, s.After) if scale.taints.top and not holds_timers else ():
            for key in after.tag.keys if count_bodies(machine.action(after.action).parameters) else ():
                timed.setdefault(key, {})[after.action] = None
        self._timers = [
            TaintedTimer(flowing.system, scale.taints, key, [*map(machine.action, timed[key])], instances)
            for key in sorted(timed)
        ]
        self.slots = [pending.slots for pending in self._pending.values()]
        self.awaited = [
            action.name
            for action in machine.actions
            if any(each.answered_by(action) for each in self._pending.values())
        ]

    def _ways(self, instance: Expr, action: Action, kind: str | None) -> tuple[list[Waiting], list[Waiting]]:
        """Those of effects and decisions, which come before the bare branch, and those of timers, which follow it."""
        askers = (
            each for each in self._pending.values() if each.answered_by(action) and kind in (None, each.effect.kind)
        )
        return (
            [way for asker in askers for way in asker.waiting(instance, action)],
            [way for timer in self._timers for way in timer.waiting(instance, action)],
        )

    def branches(self, action: Action, kind: str | None = None) -> int:
        return 1 + sum(map(len, self._ways(ir.FALSE, action, kind)))

    def receive(
        self, block: Block, instance: Expr, action: Action, arguments: Arguments, branch: Expr, kind: str | None = None
    ) -> Received:
        outcomes, timers = self._ways(instance, action, kind)
        if not (outcomes or timers):
            return Received(arguments)
        ways = [*outcomes, Waiting(ir.FALSE, {}, lambda block: None), *timers]
        branch, present = block.let(branch), [block.let(way.present) for way in ways]
        for number, way in enumerate(ways):
            with block.when(ir.equal(branch, number) & present[number]):
                way.use_up(block)
        data = {}
        for name in (each.name for each in action.parameters):
            taint = block.let(ir.pick(branch, [way.taints.get(name, 0) for way in ways]))
            data[name] = with_taints(arguments[name], partial(_unless_none, taint))
        uses_up = block.let(ir.pick(branch, present))
        with block.when(uses_up):  # the note of a step that is absent would be read as the next one's
            block.note(_DATA_NOTE, *flatten(data))
        bare = ir.equal(branch, len(outcomes)) & ~ir.any_of(present[: len(outcomes)])
        return Received(arguments | data, uses_up, block.let(bare))

    def adopt(self, arguments: Arguments) -> Arguments:
        adopted = self._scale.adopted
        return {name: with_taints(value, lambda _, taint: adopted(taint)) for name, value in arguments.items()}

    def follow(self, taken: Taken, thread: Expr = ir.FALSE) -> Expr:
        block, machine = taken.block, self._machine
        block.set(self._cut, 0)
        for site in taken.code.sites:
            intent = site.intent
            with block.when(site.reached):
                if effect := effect_of(machine, intent):
                    self._rules.effect(taken, site, effect, thread)
                    self._arrive(taken, site, effect)
                elif isinstance(intent, s.After | s.Cancel):
                    for timer in (timer for timer in self._timers if timer.key in intent.tag.keys):
                        with block.when(ir.equal(site.key, intent.tag.keys.index(timer.key))):
                            timer.follow(block, taken.instance, site)
                elif isinstance(intent, s.Send) or (isinstance(intent, s.Spawn) and intent.detached):
                    self._send(block, site, intent)
        return block.let(self._cut.at())

    def _send(self, block: Block, site: Site, intent: s.Send | s.Spawn) -> None:
        flowing, sender = self._flowing, self._machine.qualified
        if not (receiver := receiver_of(flowing.model, self._machine, intent)):
            return
        if not any({sender, intent.machine} <= each for each in flowing.together):
            self._rules.message(block, site, receiver)
        elif taints := list(taints_in(site.arguments)):
            message = (sender, intent.node, receiver.name)
            flowing.watch_level(block, self._scale, taints, "sends", *message)
            with block.when(ir.less(0, site.target) if isinstance(intent, s.Send) else ir.TRUE):
                flowing.watch_level(block, self._scale, taints, "posts", *message)

    def _arrive(self, taken: Taken, site: Site, effect: Effect) -> None:
        block, scale, machine = taken.block, self._scale, self._machine
        key = machine.qualified, effect.node
        joined, level = self._flowing.watch_level(block, scale, taints_in(site.arguments), "arrives", *key)
        if not (pending := self._pending.get(effect.node)):
            return
        if effect.retrieves and (source := source_of(self._flowing.model, machine, effect)):
            owner = scalar(site.arguments[effect.retrieves.owner]) if effect.retrieves.owner else None
            joined, claimed = scale.retrieved(source, owner), ir.FALSE if owner is None else is_claimant(taken, owner)
            self._flowing.watchers.hit(block, ~claimed, "unclaimed", machine.qualified, effect.node)
        leaves_one = ir.less(0, level) | ir.lift(always_leaves_a_taint(machine, effect))
        if key in self._flowing.counted:
            if not answers_with_a_body(machine, effect):
                joined = leaves_one = ir.FALSE
            with block.when(~leaves_one & ~pending.is_full(taken.instance)):
                pending.add(block, taken.instance, ir.FALSE)
        with block.when(leaves_one):
            is_full = block.let(pending.is_full(taken.instance))
            self._rules.fourth(block, is_full, effect)
            block.set(self._cut, self._cut.at() | is_full)
            pending.add(block, taken.instance, joined)
