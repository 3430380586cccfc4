"""A parent and its attached children as one engine system."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable

from polynb.encoding.alone import RelativeAddresses
from polynb.encoding.codec import shared_codec
from polynb.encoding.fields import Fields
from polynb.encoding.inputs import arguments_at
from polynb.encoding.judging import Watchers
from polynb.encoding.steps import Steps
from polynb.encoding.symbolic import Symbolic
from polynb.encoding.together.cascade import Cascade
from polynb.encoding.together.members import MemberReader, Seat
from polynb.encoding.tracking import UNTRACKED, Tracking
from polynb.engine import ir
from polynb.engine.ir import Expr
from polynb.engine.layout import Layout
from polynb.engine.system import Block, Register, System
from polynb.model import expressions as e
from polynb.model import statements as s
from polynb.model.domains import Environment, Input, Offering
from polynb.model.machines import Machine, Safety
from polynb.model.modules import Model
from polynb.model.types import State
from polynb.model.walk import find

PARENT, WIRING = "parent", "(wiring)"


def attached_spawns(machine: Machine) -> list[s.Spawn]:
    return [spawn for spawn in find(machine.actions, s.Spawn) if not spawn.detached and spawn.tag.keys]


class Kin:
    """The parent, or the children of one machine. `keys` names the instances."""

    def __init__(self, family: FamilySearch, environment: Environment, keys: list[str]) -> None:
        self.environment, self.machine, self.keys = environment, environment.machine, keys
        self.fields = Fields(family.system, family.codec, self.machine, [self.machine.initial] * len(keys))
        self.steps = Steps(self.fields, RelativeAddresses(family.codec), Register.SPARE)
        self.watchers = Watchers(family.system, len(keys))
        self.tracker = family.tracking.tracker(family.codec, self.machine, len(keys))


class FamilySearch:
    def __init__(
        self, model: Model, parent: Machine, representatives: int | None = None, tracking: Tracking = UNTRACKED
    ) -> None:
        self.system, self.spawns, self.tracking = System(), attached_spawns(parent), tracking
        machines = {key: model.machines[spawn.machine] for spawn in self.spawns for key in spawn.tag.keys}
        self.keys = sorted(machines)
        environments = {
            each.qualified: Environment(model, each, representatives) for each in (parent, *machines.values())
        }
        self.codec = shared_codec(
            list(environments.values()),
            lambda target: list(dict.fromkeys(a for each in environments.values() for a in each.addresses(target))),
            tracking.begin(self.system, list(environments.values())),
        )
        self.parent = Kin(self, environments[parent.qualified], [PARENT])
        self.children = {
            name: Kin(self, environment, [key for key in self.keys if machines[key].qualified == name])
            for name, environment in environments.items()
            if environment.machine is not parent
        }
        self.kin_of = {key: kin for kin in self.children.values() for key in kin.keys}
        self.wirings = list(dict.fromkeys((spawn.on_complete, spawn.on_parent_terminal) for spawn in self.spawns))
        # For each key: 0 until it is spawned, and then one more than its wiring's number.
        self.wired = self.system.add_slots("wiring", 0, len(self.wirings), len(self.keys))
        self.watchers = Watchers(self.system)
        completions = {spawn.on_complete for spawn in find(parent.actions, s.Spawn)}
        self.offers: list[tuple[Kin, int, Offering]] = [
            (self.parent, 0, each) for each in self.parent.environment.offerings if each.action.name not in completions
        ]
        for key in self.keys:
            kin = self.kin_of[key]
            self.offers += [(kin, kin.keys.index(key), offering) for offering in kin.environment.offerings]
        self.cascade = Cascade(self)
        for offer in self.offers:
            self._offer(*offer)
        if not tracking.follows_taints:
            self._visit()

    @property
    def kins(self) -> list[Kin]:
        return [self.parent, *self.children.values()]

    def key_of(self, kin: Kin, instance: Expr) -> Expr:
        return ir.pick(instance, [self.keys.index(key) for key in kin.keys])

    def spawned(self, kin: Kin, instance: Expr, register: Register = Register.CURRENT) -> Expr:
        return ir.TRUE if kin is self.parent else ir.less(0, self.wired.at(self.key_of(kin, instance), register))

    def _offer(self, kin: Kin, number: int, offering: Offering) -> None:
        action, branches = offering.action, kin.tracker.branches(offering.action)
        choice, instance = self.system.add_choice(offering.size * branches), ir.lift(number)
        block = choice.body
        with block.when(self.spawned(kin, instance) & ~kin.steps.terminal(block, instance, Register.CURRENT)):
            arguments = arguments_at(self.codec, block, offering, ir.quotient(choice.index, branches))
            received = kin.tracker.receive(block, instance, action, arguments, ir.remainder(choice.index, branches))
            with block.when(received.present):
                result = self.cascade.start(block, kin, instance, action, received.arguments)
                block.set(choice.result, received.result(result))

    def _visit(self) -> None:
        block = self.system.visit
        reader = _FamilyReader(self, block)
        for each in self.parent.machine.properties:
            if isinstance(each, Safety) and each.kind == "compose":
                self.watchers.hit(block, ~reader.scalar(each.body), "broken", each.name)
                self.watchers.premises(reader, each.name, each.premises)
        for kin in self.kins:
            with block.loop(len(kin.keys)) as instance, block.when(self.spawned(kin, instance)):
                kin.watchers.safety(kin.steps.reader(block, instance, Register.CURRENT), "invariant", vacuity=False)

    def move(self, ordinal: int) -> tuple[str, Input]:
        starts = self.system.first_ordinals()
        kin, instance, offering = self.offers[number := bisect_right(starts, ordinal) - 1]
        return kin.keys[instance], offering.input((ordinal - starts[number]) // kin.tracker.branches(offering.action))

    def decoder(self, layout: Layout) -> Callable[[int], State]:
        decoders = {key: kin.fields.decoder(layout, n) for kin in self.kins for n, key in enumerate(kin.keys)}
        read = layout.reader((self.wired, number) for number in range(len(self.keys)))
        varied = {
            key
            for key in self.keys
            if len({(each.on_complete, each.on_parent_terminal) for each in self.spawns if key in each.tag.keys}) > 1
        }

        def decode(packed: int) -> State:
            wired = {key: list(self.wirings[n - 1]) for key, n in zip(self.keys, read(packed), strict=True) if n}
            shown = {key: wiring for key, wiring in wired.items() if key in varied}
            return {key: decoders[key](packed) for key in (PARENT, *wired)} | ({WIRING: shown} if shown else {})

        return decode


class _FamilyReader(MemberReader):
    def __init__(self, family: FamilySearch, block: Block) -> None:
        super().__init__(family.codec, block)
        self._family = family

    def seats(self, group: str, indexed: bool) -> list[Seat]:
        family = self._family
        tags = [spawn.tag for spawn in attached_spawns(family.parent.machine) if spawn.tag.name == group]
        spans = [tag.indices for tag in tags if tag.indices]
        numbers = range(min(low for low, _ in spans), max(high for _, high in spans) + 1) if indexed and spans else [0]
        seats = []
        for number in numbers:
            key = f"{group}{number}" if indexed else group
            # An index that no spawn reaches is a child that is never there.
            kin = family.kin_of.get(key) or family.kin_of[tags[0].keys[0]]
            instance = kin.keys.index(key) if key in kin.keys else 0
            exists = family.spawned(kin, ir.lift(instance)) if key in kin.keys else ir.FALSE
            seats.append(Seat(kin.fields, instance, exists, ir.lift(number)))
        return seats

    def read(self, node: e.Expression) -> Symbolic:
        if isinstance(node, e.Read):
            return self._family.parent.fields.read(node.field, ir.lift(0))
        return super().read(node)
