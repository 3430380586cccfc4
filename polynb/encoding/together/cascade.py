"""Runs all that one step of a parent or a child sets off, depth first, from a stack of errands."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, NamedTuple

from polynb.encoding.inputs import arguments_at
from polynb.encoding.intents import effect_of
from polynb.encoding.steps import UNHANDLED, Arguments, Site, Taken
from polynb.encoding.symbolic import flatten
from polynb.encoding.together.wires import Delivery, Wires, rebuilt, within
from polynb.engine import ir
from polynb.engine.ir import Expr
from polynb.engine.system import Block, Function, Register, Result, Variable
from polynb.model import statements as s
from polynb.model.machines import Action
from polynb.model.types import Record, State
from polynb.model.walk import walk

if TYPE_CHECKING:
    from polynb.encoding.together.family import FamilySearch, Kin

DEEPEST = 8
_NEXT = Register.NEXT
Wiring = tuple[str | None, str | None]  # on complete, on parent terminal


class Errand(NamedTuple):
    """A kind of entry on the stack. Only a spawn has a wiring, and a completion's data is read when its turn comes."""

    kind: str  # spawn, signal, cancel or complete
    kin: Kin  # of the child that it concerns
    action: Action | None
    wiring: Wiring | None = None


class Cascade:
    """Each delivery is noted, under its place in `told`, with the child's instance and the leaves of its data."""

    def __init__(self, family: FamilySearch) -> None:
        self.family, self.errands, self.told = family, list[Errand](), list[Errand]()
        parent = family.parent.machine
        self._wires = Wires({kin.machine.qualified: kin.steps for kin in family.kins}, self._follows)
        for kin, _, offering in family.offers:
            arguments = arguments_at(family.codec, Block(), offering, ir.name(0, offering.size - 1))
            branch = ir.name(0, kin.tracker.branches(offering.action) - 1)
            received = kin.tracker.receive(Block(), ir.FALSE, offering.action, arguments, branch)
            self._wires.offer(kin.machine.qualified, offering.action, received.arguments)
        for spawn in family.spawns:
            kin = family.children[spawn.machine]
            if spawn.on_complete:
                errand = Errand("complete", kin, parent.action(spawn.on_complete))
                self._wires.offer(parent.qualified, *self._delivery(errand, ir.name(0, len(kin.keys) - 1), {}))
        self._wires.settle()
        likes = [like for name in family.children for _, like in self._wires.into(name)]
        leaves = [leaf for like in likes for leaf in flatten(like)] or [ir.FALSE]
        self._width = max((len([*flatten(like)]) for like in likes), default=0) or 1
        sites = sum(isinstance(node, s.Spawn | s.Signal) for node in walk(parent.actions))
        self._room = (DEEPEST + 1) * (sites + len(family.keys) + 1)
        most_errands = sites + 2 * len(family.spawns)
        self._stack = Variable(0, max(most_errands, len(family.keys), DEEPEST + 1), 3 * self._room)
        self._data = Variable(min(x.low for x in leaves), max(x.high for x in leaves), self._width * self._room)
        self._height, self._result = Variable(0, self._room), Variable(min(Result), max(Result))
        self._drain = Function((), Block(), apart=True)
        self._write_drain()

    def _follows(self, machine: str, site: Site) -> Delivery | None:
        intent = site.intent
        if isinstance(intent, s.Signal | s.Spawn) and self._is_ours(intent) and intent.action:
            return intent.machine, self.family.children[intent.machine].machine.action(intent.action), site.arguments
        return None

    def _is_ours(self, intent: s.Signal | s.Spawn) -> bool:
        return intent.machine in self.family.children and not (isinstance(intent, s.Spawn) and intent.detached)

    def start(self, block: Block, kin: Kin, instance: Expr, action: Action, arguments: Arguments) -> Expr:
        """Takes an offered step with its cascade, and gives its Result."""
        block.set(self._height, 0)
        block.set(self._result, Result.ACCEPTED)
        taken = self._take(block, kin, instance, action, arguments, ir.lift(0))
        with block.when(taken.accepted):
            block.call(self._drain)
        return ir.select(taken.accepted, self._result.at(), Result.REJECTED)

    def _take(self, block: Block, kin: Kin, instance: Expr, action: Action, arguments: Arguments, depth: Expr) -> Taken:
        """What follows is pushed in reverse, so that it comes off in order."""
        family = self.family
        block.copy(_NEXT, Register.SPARE)
        taken = kin.steps.take(block, action, instance, arguments)
        kin.watchers.step(taken, vacuity=False)
        with block.when(taken.accepted):
            for site in taken.code.sites:
                if effect := effect_of(kin.machine, site.intent):
                    kin.watchers.hit(block, site.reached, "asked", effect.node, index=instance)
            with block.when(kin.tracker.follow(taken) | taken.escaped):
                block.set(self._result, Result.CUT)
            if kin is not family.parent:
                self._push_completion(block, kin, instance, depth)
                return taken
            with block.when(kin.steps.terminal(block, instance, _NEXT)):
                for key in reversed(family.keys):
                    child = family.kin_of[key]
                    self._push(block, Errand("cancel", child, None), ir.lift(child.keys.index(key)), depth)
            for site in reversed(taken.code.sites):
                if isinstance(site.intent, s.Signal | s.Spawn) and self._is_ours(site.intent):
                    with block.when(site.reached):
                        self._push_site(block, site, site.intent, depth)
        return taken

    def _push_completion(self, block: Block, kin: Kin, instance: Expr, depth: Expr) -> None:
        with block.when(kin.steps.terminal(block, instance, _NEXT)):
            self._push(block, Errand("complete", kin, None), instance, depth)

    def _errand(self, intent: s.Signal | s.Spawn) -> Errand:
        kin = self.family.children[intent.machine]
        action = kin.machine.action(intent.action) if intent.action else None
        if isinstance(intent, s.Signal):
            return Errand("signal", kin, action)
        return Errand("spawn", kin, action, (intent.on_complete, intent.on_parent_terminal))

    def _push_site(self, block: Block, site: Site, intent: s.Signal | s.Spawn, depth: Expr) -> None:
        errand = self._errand(intent)
        if errand.action:
            self._cut(block, ~within(self._like(errand) or {}, site.arguments), "unbounded data", errand.action.name)
        for position in range(site.key.low, site.key.high + 1):
            key = intent.tag.keys[position]
            with block.when(ir.equal(site.key, position)):
                if key in errand.kin.keys:
                    self._push(block, errand, ir.lift(errand.kin.keys.index(key)), depth, site.arguments)
                else:
                    self._cut(block, ir.TRUE, "absent", key)

    def _push(self, block: Block, errand: Errand, instance: Expr, depth: Expr, data: Arguments | None = None) -> None:
        top = block.let(ir.clamp(self._height.at(), 0, self._room - 1))
        entry = ir.lift(self.errands.index(errand)), instance, ir.clamp(depth + 1, 0, DEEPEST + 1)
        for offset, value in enumerate(entry):
            block.set(self._stack, value, top * 3 + offset)
        for offset, leaf in enumerate(flatten(data or {})):
            block.set(self._data, ir.clamp(leaf, self._data.low, self._data.high), top * self._width + offset)
        block.set(self._height, top + 1)

    def _cut(self, block: Block, condition: Expr, *question: Hashable) -> None:
        with block.when(condition):
            self.family.watchers.hit(block, ir.TRUE, *question)
            block.set(self._result, Result.CUT)

    def _stop(self, block: Block, condition: Expr, question: str, kin: Kin, instance: Expr) -> None:
        with block.when(condition):
            kin.watchers.hit(block, ir.TRUE, question, index=instance)
            block.set(self._result, Result.CUT)
            block.leave()

    def _like(self, errand: Errand) -> Arguments | None:
        wires = self._wires.into(errand.kin.machine.qualified)
        return next((like for action, like in wires if action is errand.action), None)

    def _write_drain(self) -> None:
        family, block = self.family, self._drain.body
        self.errands += [Errand(kind, kin, None) for kin in family.children.values() for kind in ("cancel", "complete")]
        for node in walk(family.parent.machine.actions):
            if isinstance(node, s.Signal | s.Spawn) and self._is_ours(node):
                errand = self._errand(node)
                if errand not in self.errands and (errand.action is None or self._like(errand) is not None):
                    self.errands.append(errand)
        # The depth limit ends every cascade, so this count is never reached.
        with block.loop(2**60):
            with block.when(ir.equal(self._height.at(), 0) | ir.equal(self._result.at(), Result.CUT)):
                block.leave()
            top = block.let(ir.clamp(self._height.at() - 1, 0, self._room - 1))
            block.set(self._height, top)
            number, child, depth = (block.let(self._stack.at(top * 3 + offset)) for offset in range(3))
            for case in block.cases([ir.equal(number, each) for each in range(len(self.errands))]):
                errand = self.errands[case]
                like = self._like(errand) or {}
                leaves = (
                    block.let(ir.clamp(self._data.at(top * self._width + offset), leaf.low, leaf.high))
                    for offset, leaf in enumerate(flatten(like))
                )
                self._run(block, errand, ir.clamp(child, 0, len(errand.kin.keys) - 1), depth, rebuilt(like, leaves))

    def _run(self, block: Block, errand: Errand, instance: Expr, depth: Expr, data: Arguments) -> None:
        family, kin = self.family, errand.kin
        key = block.let(family.key_of(kin, instance))
        wired = block.let(family.wired.at(key, _NEXT))
        if errand.kind in ("spawn", "signal"):
            self._stop(block, ir.less(DEEPEST, depth), "too deep", kin, instance)
            if errand.wiring is None:
                self._stop(block, ir.equal(wired, 0), "absent", kin, instance)
            else:
                self._stop(block, ir.less(0, wired), "collision", kin, instance)
                block.store(family.wired, family.wirings.index(errand.wiring) + 1, key)
            accepted = self._deliver(block, errand, instance, depth, data)
            with block.when(ir.lift(errand.kind == "spawn") & ~accepted):
                self._push_completion(block, kin, instance, depth)
            return
        cancels = errand.kind == "cancel"
        live = block.let(~kin.steps.terminal(block, instance, _NEXT) if cancels else ir.TRUE)
        wirings = {
            (each.on_complete, each.on_parent_terminal)
            for each in family.spawns
            if each.machine == kin.machine.qualified
        }
        for number, wiring in enumerate(family.wirings):
            if wiring in wirings and (name := wiring[cancels]):
                with block.when(live & ir.equal(wired, number + 1)):
                    self._stop(block, ir.less(DEEPEST, depth), "too deep", kin, instance)
                    action = (kin if cancels else family.parent).machine.action(name)
                    self._deliver(block, errand._replace(action=action), instance, depth, {})

    def _delivery(self, errand: Errand, instance: Expr, data: Arguments) -> tuple[Action, Arguments]:
        action, kin, number = errand.action, errand.kin, self.family.codec.number
        assert action
        if errand.kind == "cancel" and action.parameters:
            data = {"reason": ir.lift(number("parent-terminal"))}
        elif errand.kind == "complete" and action.parameters:
            mirror = action.parameters[1].type
            assert isinstance(mirror, Record)
            state = {part.name: kin.fields.read(part.name, instance, _NEXT) for part in mirror.parts}
            data = {"childKey": ir.pick(instance, [number(key) for key in kin.keys]), "childState": state}
        return action, data

    def _deliver(self, block: Block, errand: Errand, instance: Expr, depth: Expr, data: Arguments) -> Expr:
        """Gives whether the errand's action was accepted."""
        self.told.append(errand)
        if errand.action is None:
            block.note(len(self.told) - 1, instance)
            return ir.FALSE
        action, data = self._delivery(errand, instance, data)
        data = rebuilt(data, map(block.let, flatten(data)))
        block.note(len(self.told) - 1, instance, *flatten(data))
        kin, target = (self.family.parent, ir.lift(0)) if errand.kind == "complete" else (errand.kin, instance)
        taken = self._take(block, kin, target, action, data, depth)
        self._stop(block, ir.equal(taken.outcome, UNHANDLED), "unhandled", errand.kin, instance)
        if errand.kind == "complete":
            unheard = ir.less(UNHANDLED, taken.outcome) & ~taken.rejected("terminal")
            self.family.watchers.hit(block, unheard, "completion rejected", action.name)
        return taken.accepted

    def read_note(self, tag: int, values: list[int]) -> tuple[Errand, str, State]:
        """A delivery's errand, the key of its child, and its data."""
        errand, leaves = self.told[tag], iter(values[1:])
        parameters = errand.action.parameters if errand.action else ()
        data = {each.name: self.family.codec.decode(each.type, leaves) for each in parameters}
        return errand, errand.kin.keys[values[0]], data
