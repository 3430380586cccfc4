"""A configuration as one engine system: inputs, then timers, then messages."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from itertools import groupby
from typing import Literal, NamedTuple

import rfc8785

from polynb.encoding.inputs import arguments_at
from polynb.encoding.judging import Watchers
from polynb.encoding.steps import CLAIMS, UNHANDLED, Arguments, Taken
from polynb.encoding.symbolic import choose, part, scalar
from polynb.encoding.together.consequences import Consequences
from polynb.encoding.together.global_states import GlobalStates
from polynb.encoding.together.members import MemberReader, Seat
from polynb.encoding.together.transit import Message
from polynb.encoding.together.troupe import Troupe
from polynb.encoding.together.world import DENIAL, DENIAL_REASONS, Entrance, World, denial_arguments, denial_of
from polynb.encoding.tracking import UNTRACKED, Tracking
from polynb.engine import ir
from polynb.engine.ir import Expr
from polynb.engine.system import ANY_ACCEPTED, Block, Choice, Function, Result, Variable
from polynb.model.domains import Input
from polynb.model.evaluator import verified
from polynb.model.machines import Action, Liveness, Safety
from polynb.model.modules import Model
from polynb.model.plans import Actor, Plan, channels_of
from polynb.model.types import State

Via = Literal["input", "outcome", "timer", "deliver", "deny", "escalate"]
_GATE: tuple[Via, ...] = ("deliver", "deny", "escalate")


class Move(NamedTuple):
    """What a step does, whatever the state."""

    via: Via
    actor: Actor
    input: Input
    message: State | None = None
    timer: str | None = None


class WorldReader(MemberReader):
    def __init__(self, world: World, block: Block) -> None:
        super().__init__(world.codec, block)
        self._world = world
        self._seats: dict[tuple[str, bool], list[Seat]] = {}

    def seats(self, group: str, indexed: bool) -> list[Seat]:
        if (group, self.initially) not in self._seats:
            seats, number = [], ir.lift(0)
            for actor in self._world.members(group):
                troupe, instance = self._world.place(actor)
                exists = ir.lift(actor.declared) if self.initially else troupe.exists(instance)
                seats.append(Seat(troupe.fields, instance, exists, number, actor.declared))
                number = self.block.let(number + exists)
            self._seats[group, self.initially] = seats
        return self._seats[group, self.initially]


class ConfigurationSearch:
    """A step's label tells its Move: an input's is its ordinal, and those of timers and messages follow."""

    def __init__(
        self, model: Model, plan: Plan, representatives: int | None = None, tracking: Tracking = UNTRACKED
    ) -> None:
        self.world = world = World(model, plan, representatives, tracking)
        self.system, self.states = world.system, GlobalStates(world)
        self.watchers = Watchers(self.system)
        self.consequences = Consequences(world, self.watchers)
        self._result = self.consequences.result
        self._receivers: dict[str, Function] = {}
        self.move = cache(self._move)
        for entrance in world.entrances:
            self._offer(entrance)
        self._starts = self.system.first_ordinals()
        self._calls = max(troupe.calls.size for troupe in world.troupes.values()) + 1
        self._keys = max(len(troupe.timer_keys) for troupe in world.troupes.values())
        self._first_message = self._starts[-1] + len(world.actors) * self._keys * self._calls
        for machine, actors in groupby(world.actors, key=lambda actor: actor.machine):
            self._fire(world.troupes[machine], list(actors))
        self._deliver()
        if not tracking.follows_taints:
            self._visit()

    def _move(self, label: int) -> Move:
        world = self.world
        if label < self._starts[-1]:
            number = bisect_right(self._starts, label) - 1
            troupe, instances, offering, via, _ = entrance = world.entrances[number]
            which, position = divmod((label - self._starts[number]) // entrance.branches, offering.size)
            return Move(via, troupe.actors[instances[which]], offering.input(position))
        if label < self._first_message:
            timer, armed = divmod(label - self._starts[-1], self._calls)
            actor, key = world.by_rank[timer // self._keys], timer % self._keys
            call = self.states.call(actor.machine, armed - 1)
            key_name = world.troupes[actor.machine].timer_keys[key]
            return Move("timer", actor, Input(call["action"], call["data"], None), timer=key_name)
        number, branch = divmod(label - self._first_message, len(_GATE))
        message = self.states.message(world.transit.top - number)
        actor = world.by_rank[world.ranks[message["to"]]]
        return Move(_GATE[branch], actor, Input(message["action"], message["data"], None), message)

    def _visit(self) -> None:
        world, visit, finish = self.world, self.system.visit, self.system.finish
        reader = WorldReader(world, visit)
        for each in world.configuration.properties:
            if isinstance(each, Safety):
                self.watchers.hit(visit, ~reader.scalar(each.body), "broken", each.name)
                self.watchers.premises(reader, each.name, each.premises)
            elif each.trigger:
                triggers = [trigger for _, trigger, _ in self.conditions(reader, each) if trigger is not None]
                self.watchers.hit(visit, ir.any_of(triggers), "premise", each.name, 0)
        for troupe in filter(self.consequences.is_judged, world.troupes.values()):
            if any(isinstance(each, Safety) and each.kind == "invariant" for each in troupe.machine.properties):
                with visit.loop(len(troupe.actors)) as instance, visit.when(troupe.exists(instance)):
                    troupe.watchers.safety(troupe.steps.reader(visit, instance), "invariant", vacuity=False)
        with finish.when(~ANY_ACCEPTED):
            self.watchers.hit(finish, self.is_quiet() & self.is_unfinished(finish), "stuck")

    def is_quiet(self) -> Expr:
        return ir.equal(self.world.transit.length.at(), 0)

    def is_unfinished(self, block: Block) -> Expr:
        return ir.any_of(
            troupe.exists(instance) & ~troupe.steps.terminal(block, ir.lift(instance))
            for troupe, instance in map(self.world.place, self.world.actors)
            if not troupe.machine.service
        )

    def conditions(self, reader: WorldReader, liveness: Liveness) -> Iterator[tuple[Actor | None, Expr | None, Expr]]:
        """The trigger and the goal, for each member that the property speaks of."""
        members: list[Actor | None] = [*self.world.members(liveness.binder[2])] if liveness.binder else [None]
        for place, actor in enumerate(members):
            exists = reader.bind(*liveness.binder[1:], place).exists if liveness.binder else ir.TRUE
            trigger = exists & reader.scalar(liveness.trigger.condition) if liveness.trigger else None
            yield actor, trigger, exists & reader.scalar(liveness.goal)

    def _offer(self, entrance: Entrance) -> None:
        world, (troupe, instances, offering, via, kind) = self.world, entrance
        choice = self.system.add_choice(len(instances) * offering.size * entrance.branches)
        index, branch = ir.quotient(choice.index, entrance.branches), ir.remainder(choice.index, entrance.branches)
        block, position = choice.body, ir.remainder(index, offering.size)
        instance = block.let(ir.pick(ir.quotient(index, offering.size), instances))
        arguments = arguments_at(world.codec, block, offering, position)
        offered = [troupe.ready(instance), *self._name_instances(offering.action, arguments)]
        thread = troupe.principals if offering.action.name == "Inbound" else None
        if thread:
            principal = scalar(part(arguments[CLAIMS], "principal"))
            offered.append(ir.equal(thread.at(instance), 0) | ir.equal(thread.at(instance), principal))
        origins = [world.origin_numbers[rfc8785.dumps(origin)] for origin in world.origins_of(entrance)] or [0]
        with block.when(ir.all_of([*offered, ir.less(0, world.pending[kind].at()) if kind else ir.TRUE])):
            received = troupe.tracker.receive(block, instance, offering.action, arguments, branch, kind)
            with block.when(~(received.present if kind or via == "input" else received.uses_up)):
                block.leave()
            if kind:
                block.store(world.pending[kind], ir.clamp(world.pending[kind].at() - 1, 0, world.pending[kind].high))
            if thread:  # a rejected input leaves no trace, so only an accepted one fixes the principal
                block.store(thread, principal, instance)
            taken = troupe.steps.take(block, offering.action, instance, received.arguments)
            origin = ir.pick(ir.remainder(position, len(origins)), origins)
            self.consequences.follow(troupe, taken, origin, Result.CONSUMED if kind else Result.REJECTED)
            if kind:
                self._watch(troupe, taken, _is_rejected(taken) & ~taken.rejected("terminal"), "outcome rejected")
            block.set(choice.result, received.result(self._result.at()))

    def _name_instances(self, action: Action, arguments: Arguments) -> Iterator[Expr]:
        """That each Ref of an input is `none`, or names an instance that exists."""
        for parameter in action.parameters:
            for machine, reference in self.world.codec.references(parameter.type, arguments[parameter.name]):
                if troupe := self.world.troupes.get(machine):
                    yield ir.equal(reference, 0) | troupe.exists(troupe.named_by(reference))

    def _watch(self, troupe: Troupe, taken: Taken, condition: Expr, question: str) -> None:
        self.watchers.hit(taken.block, condition, question, self.consequences.subject(troupe, taken.action.name))

    def _labelled(self, count: Expr | int) -> tuple[Choice, Variable]:
        choice, label = self.system.add_choice(count), Variable()
        choice.label = label
        return choice, label

    def _fire(self, troupe: Troupe, actors: list[Actor]) -> None:
        keys = len(troupe.timer_keys)
        if not troupe.timers.high:
            return
        choice, label = self._labelled(len(actors) * keys)
        block, place = choice.body, choice.index + troupe.numbers[actors[0].address] * keys
        armed, instance = block.let(troupe.timers.at(place)), ir.quotient(place, keys)
        with block.when(ir.less(0, armed)):
            timer = self.world.rank(troupe, instance) * self._keys + ir.remainder(place, keys)
            block.set(label, timer * self._calls + armed + self._starts[-1])
            block.store(troupe.timers, 0, place)
            block.call(self._receiver(troupe), instance, ir.clamp(armed - 1, 0, troupe.calls.size), 0, 0)
            block.set(choice.result, self._result.at())

    def _deliver(self) -> None:
        world, transit = self.world, self.world.transit
        if not transit.length.high:
            return
        branches = len(_GATE) if transit.gates else 1
        choice, label = self._labelled(transit.length.at() * branches)
        block, place, branch = choice.body, ir.quotient(choice.index, branches), ir.remainder(choice.index, branches)
        stored = block.let(transit.slots.at(place))
        with block.when(ir.less(0, place) & ir.equal(stored, transit.slots.at(ir.clamp(place - 1, 0, place.high)))):
            block.leave()
        message = transit.unpack(block, stored)
        with block.when(
            ir.less(ir.select(transit.crosses(message.mark), ir.lift(2) - transit.escalated(message.mark), 0), branch)
        ):
            block.leave()
        block.set(label, (ir.lift(transit.top) - stored) * len(_GATE) + branch + self._first_message)
        transit.take(block, place)
        receivers = [troupe for troupe in world.troupes.values() if troupe.calls.size]
        for troupe, instance in world.dispatch(block, message.target, receivers):
            with block.when(~troupe.ready(instance) & ~transit.creates(message.mark)):
                block.leave()
            block.set(self._result, Result.CONSUMED)
            for case in block.cases([ir.equal(branch, number) for number in range(branches)]):
                if _GATE[case] == "deliver":
                    block.store(troupe.awaits_creation, 0, instance)
                    call = ir.clamp(message.call, 0, troupe.calls.size - 1)
                    block.call(self._receiver(troupe), instance, call, message.origin, 1)
                elif _GATE[case] == "deny":
                    self._deny(block, troupe, message)
                else:
                    transit.post(block, message._replace(mark=message.mark + 1))
        block.set(choice.result, self._result.at())

    def _deny(self, block: Block, receivers: Troupe, message: Message) -> None:
        world, transit, number = self.world, self.world.transit, self.world.codec.number
        to = ir.pick(message.target, [number(actor.address) for actor in world.by_rank])
        action = ir.pick(
            receivers.calls.which(message.call), [number(each.action.name) for each in receivers.calls.all]
        )
        reason = ir.pick(transit.escalated(message.mark), [number(text) for text in DENIAL_REASONS])
        sender = block.let(transit.sender(message.mark))
        for troupe, _ in world.dispatch(block, sender, [world.troupes[name] for name in world.gated]):
            denial = denial_of(troupe.machine)
            call = troupe.calls.of(denial).number(denial_arguments(denial, to, action, reason))
            transit.post(block, Message(sender, call, message.origin, ir.lift(transit.plain)))

    def _receiver(self, troupe: Troupe) -> Function:
        """The function that gives a call to an instance, for timers and messages alike."""
        name = troupe.machine.qualified
        if name not in self._receivers:
            block, origin = Block(), ir.name(0, len(self.world.origins) - 1)
            instance, number = ir.name(0, len(troupe.actors) - 1), ir.name(0, troupe.calls.size - 1)
            by_message = ir.name(0, 1)
            block.set(self._result, Result.CONSUMED)
            for call, arguments in troupe.calls.dispatch(block, number):
                if call.action.node:
                    for taken in self._receive(block, troupe, instance, call.action, arguments, origin):
                        self._judge_delivery(troupe, taken, by_message)
            self._receivers[name] = Function((instance, number, origin, by_message), block)
        return self._receivers[name]

    def claims_of(self, troupe: Troupe, action: Action, origin: State | None) -> State | None:
        """What a delivery gives a `by` handler: nothing, unless it is bound to a channel."""
        channels = channels_of(self.world.model, troupe.machine.qualified)
        bound = any(action.name in (channel.message, *channel.receipts) for channel in channels)
        if not (bound and origin and action.handler and action.handler.claims):
            return None
        claims = {each.name: origin["claims"].get(each.name) for each in action.handler.claims.parts}
        return claims if verified(action.handler.claims, claims) else None

    def _receive(
        self, block: Block, troupe: Troupe, instance: Expr, action: Action, arguments: Arguments, origin: Expr
    ) -> Iterator[Taken]:
        """Takes the step with the claims that its origin gives, or with none."""
        codec = self.world.codec
        claims = [self.claims_of(troupe, action, each) for each in self.world.origins]
        ways: list[tuple[Expr, Arguments]] = [(ir.TRUE, arguments)]
        if (some := next(filter(None, claims), None)) and action.handler and (type_ := action.handler.claims):
            given = choose(origin, [codec.constant(type_, each or some) for each in claims])
            ways.insert(0, (ir.pick(origin, [each is not None for each in claims]), arguments | {CLAIMS: given}))
        for way in block.cases([condition for condition, _ in ways]):
            taken = troupe.steps.take(block, action, instance, ways[way][1])
            self.consequences.follow(troupe, taken, origin, Result.CONSUMED)
            yield taken

    def _judge_delivery(self, troupe: Troupe, taken: Taken, by_message: Expr) -> None:
        if taken.action.handler is None and taken.action.name != DENIAL:
            self._watch(troupe, taken, ir.equal(taken.outcome, UNHANDLED), "unhandled")
        with taken.block.when(_is_rejected(taken)):
            self._watch(troupe, taken, taken.rejected("outside-check-domain"), "undeliverable")
            for question in self._channel_questions(troupe, taken.action):
                self._watch(troupe, taken, by_message, question)

    def _channel_questions(self, troupe: Troupe, action: Action) -> Iterator[str]:
        step = (troupe.machine.qualified, action.name)
        for channel in channels_of(self.world.model) if self.world.plan.for_channel else ():
            if step in [(channel.application, receipt) for receipt in channel.receipts]:
                yield "receipt rejected"
            if step in [(channel.conversation, "Reply"), (channel.conversation, "Template")]:
                yield "reply rejected"
            if step == (channel.application, channel.message):
                yield "message rejected"


def _is_rejected(taken: Taken) -> Expr:
    return ir.less(UNHANDLED, taken.outcome)
