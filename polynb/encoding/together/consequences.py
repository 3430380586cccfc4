"""What an instance's step does to the rest of a configuration: spawns, timers, sends, and the bounds on them."""

from __future__ import annotations

from collections.abc import Hashable

from polynb.encoding.intents import effect_of
from polynb.encoding.judging import Watchers
from polynb.encoding.monitors import MOST_ASKINGS
from polynb.encoding.steps import Site, Taken
from polynb.encoding.together.transit import Message
from polynb.encoding.together.troupe import Troupe
from polynb.encoding.together.world import World
from polynb.engine import ir
from polynb.engine.ir import Expr
from polynb.engine.system import Block, Register, Result, Variable
from polynb.model import statements as s
from polynb.model.plans import title

_NEXT = Register.NEXT


class Consequences:
    def __init__(self, world: World, watchers: Watchers) -> None:
        self.world, self.watchers = world, watchers
        self.result = Variable(min(Result), max(Result))
        self._collided = Variable(0, 1)

    def is_judged(self, troupe: Troupe) -> bool:
        """A conversation that gets no inputs is only scenery, and a flow search judges no property."""
        if self.world.tracking.follows_taints:
            return False
        channel = self.world.model.module(troupe.machine.module).expands
        return channel is None or channel in self.world.plan.live

    def subject(self, troupe: Troupe, member: str) -> str:
        return f"{title(self.world.model, troupe.machine)}.{member}"

    def follow(self, troupe: Troupe, taken: Taken, origin: Expr, otherwise: Result) -> None:
        """Sets `result`, which is `otherwise` if the step is not accepted."""
        block, overflow = taken.block, self.world.transit.overflow
        block.set(self.result, otherwise)
        if self.is_judged(troupe):
            troupe.watchers.step(taken, vacuity=False)
        with block.when(taken.accepted):
            if not self.is_judged(troupe):
                troupe.watchers.escapes(taken)
            thread = troupe.principals.at(taken.instance) if troupe.principals else ir.FALSE
            is_cut = troupe.tracker.follow(taken, thread) | taken.escaped
            block.set(self.result, ir.select(is_cut, Result.CUT, Result.ACCEPTED))
            block.set(overflow, 0)
            self._spawns(troupe, taken, origin)
            for site in taken.code.sites:
                with block.when(site.reached):
                    self._intent(troupe, taken, site, origin)
            self._cut(block, overflow.at(), "transit")

    def _cut(self, block: Block, condition: Expr, *question: Hashable) -> None:
        with block.when(condition):
            self.watchers.hit(block, ir.TRUE, *question)
            block.set(self.result, Result.CUT)

    def _spawns(self, troupe: Troupe, taken: Taken, origin: Expr) -> None:
        world, block = self.world, taken.block
        spawns = [(site, site.intent) for site in taken.code.sites if isinstance(site.intent, s.Spawn)]
        if not spawns:
            return
        block.set(self._collided, 0)
        for site, spawn in spawns:
            if spawn.machine not in world.troupes:  # only an instance past the bound has no place for its child
                continue
            children, keys = world.troupes[spawn.machine], spawn.tag.keys
            options = [world.child(troupe.machine.qualified, taken.instance, spawn.machine, key) for key in keys]
            with block.when(site.reached):
                child = block.let(children.named_by(ir.pick(site.key, options)))
                live = block.let(children.exists(child, _NEXT))
                for position in range(site.key.low, site.key.high + 1):
                    self._cut(block, live & ir.equal(site.key, position), "collision", keys[position])
                block.set(self._collided, self._collided.at() | live)
                with block.when(~live):
                    block.store(children.born, 1, child)
                    self.watchers.hit(block, ir.TRUE, "spawned", spawn.machine)
                    if spawn.action:
                        block.store(children.awaits_creation, children.awaits_creation.high, child)
                        self._post(
                            block, troupe, site, Message(world.rank(children, child), ir.FALSE, origin, ir.FALSE)
                        )
        count = ir.total(each.exists(n, _NEXT) for each in world.troupes.values() for n in range(len(each.actors)))
        spawned = ir.any_of(site.reached for site, _ in spawns)
        self._cut(
            block, spawned & ~self._collided.at() & ir.less(world.configuration.instances or 0, count), "instances"
        )

    def _call(self, block: Block, troupe: Troupe, site: Site) -> Expr:
        delivery = self.world.follows(troupe.machine.qualified, site)
        assert delivery
        receiver, action, arguments = self.world.troupes[delivery[0]], *delivery[1:]
        call = receiver.calls.of(action)
        self._cut(block, ~call.carries(arguments), "unbounded data", self.subject(receiver, action.name))
        return call.number(arguments)

    def _post(self, block: Block, troupe: Troupe, site: Site, message: Message) -> None:
        self.world.transit.post(block, message._replace(call=self._call(block, troupe, site)))

    def _intent(self, troupe: Troupe, taken: Taken, site: Site, origin: Expr) -> None:
        block, intent = taken.block, site.intent
        if isinstance(intent, s.Send):
            self._send(troupe, taken, site, intent, origin)
        elif isinstance(intent, s.After | s.Cancel):
            armed = self._call(block, troupe, site) + 1 if isinstance(intent, s.After) else ir.lift(0)
            keys = troupe.timer_keys
            place = block.let(ir.pick(site.key, [keys.index(key) if key in keys else -1 for key in intent.tag.keys]))
            if place.high >= 0:
                with block.when(ir.at_most(0, place)):
                    block.store(troupe.timers, armed, taken.instance * len(keys) + ir.clamp(place, 0, len(keys)))
        elif effect := effect_of(troupe.machine, intent):
            troupe.watchers.hit(block, ir.TRUE, "asked", effect.node, index=taken.instance)
            if effect.outcomes and effect.kind in self.world.pending and troupe.actors[0] is self.world.actors[0]:
                pending = self.world.pending[effect.kind]
                with block.when(ir.equal(taken.instance, 0)):
                    self._cut(block, ir.equal(pending.at(0, _NEXT), MOST_ASKINGS), "pending", effect.kind)
                    block.store(pending, ir.clamp(pending.at(0, _NEXT) + 1, 0, MOST_ASKINGS))

    def _send(self, troupe: Troupe, taken: Taken, site: Site, send: s.Send, origin: Expr) -> None:
        world, block, transit = self.world, taken.block, self.world.transit
        lost = ir.TRUE
        if receivers := world.troupes.get(send.machine):
            target = block.let(receivers.named_by(site.target))
            lost = block.let(ir.equal(site.target, 0) | ~receivers.exists(target, _NEXT))
            crosses = ~ir.equal(world.scope(troupe, taken.instance), world.scope(receivers, target))
            crosses &= ir.lift(transit.gates)
            mark = ir.select(crosses, transit.crossing(world.rank(troupe, taken.instance)), transit.plain)
            with block.when(~lost):
                self._post(block, troupe, site, Message(world.rank(receivers, target), ir.FALSE, origin, mark))
        self.watchers.hit(block, lost, "lost", self.subject(troupe, taken.action.name))
