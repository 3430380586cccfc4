"""The slots of a configuration's global state, and the inputs that it is offered."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple

import rfc8785

from polynb.encoding.codec import Codec, shared_codec
from polynb.encoding.inputs import arguments_at
from polynb.encoding.monitors import MOST_ASKINGS
from polynb.encoding.steps import Arguments, Site
from polynb.encoding.together.calls import Calls
from polynb.encoding.together.transit import Transit
from polynb.encoding.together.troupe import Troupe
from polynb.encoding.together.wires import Delivery, Wires
from polynb.encoding.tracking import UNTRACKED, Tracking
from polynb.engine import ir
from polynb.engine.ir import Expr
from polynb.engine.system import Block, Slots, System
from polynb.model import statements as s
from polynb.model.domains import Environment, Offering, size, value_at
from polynb.model.machines import Action, Effect, Machine, Offer, Parameter
from polynb.model.modules import Model
from polynb.model.plans import Actor, Plan, TooLarge, cast
from polynb.model.types import Opaque, State, String
from polynb.model.walk import find

DENIAL, DENIAL_PARTS, DENIAL_REASONS = "SendDenied", ("to", "action", "reason"), ("denied", "escalation-timeout")
# For a sender that declares no such action. Its node is empty.
UNHEARD_DENIAL = Action(DENIAL, tuple(Parameter(name, String()) for name in DENIAL_PARTS), "")
MOST_ORIGINS = 2**16


class Entrance(NamedTuple):
    """One action, offered to some instances of a troupe. An outcome is offered while its `kind` is pending.

    An outcome with no kind belongs to a flow search, which offers it while its taint is pending.
    """

    troupe: Troupe
    instances: list[int]
    offering: Offering
    via: Literal["input", "outcome"] = "input"
    kind: str | None = None

    @property
    def branches(self) -> int:
        return self.troupe.tracker.branches(self.offering.action, self.kind)


def _outcome_actions(machine: Machine, effect: Effect) -> list[str]:
    return [action.name for action in machine.actions if any(each.action == action.name for each in effect.outcomes)]


def denial_of(machine: Machine) -> Action:
    for action in machine.actions:
        if action.name == DENIAL and len(action.parameters) <= len(DENIAL_PARTS):
            return action if all(each.type == String() for each in action.parameters) else UNHEARD_DENIAL
    return UNHEARD_DENIAL


def denial_arguments(action: Action, *parts: Expr) -> Arguments:
    names = [parameter.name for parameter in action.parameters]
    if set(names) <= set(DENIAL_PARTS):
        return {name: parts[DENIAL_PARTS.index(name)] for name in names}
    return dict(zip(names, parts, strict=False))


class World:
    codec: Codec

    def __init__(self, model: Model, plan: Plan, representatives: int | None, tracking: Tracking = UNTRACKED) -> None:
        self.tracking = tracking
        self.model, self.plan, self.configuration = model, plan, plan.configuration
        self.system, self.actors = System(), cast(model, plan.configuration)
        self.by_rank = sorted(self.actors, key=lambda actor: actor.address)
        self.ranks = {actor.address: rank for rank, actor in enumerate(self.by_rank)}
        members: dict[str, list[Actor]] = {}
        for actor in self.actors:
            members.setdefault(actor.machine, []).append(actor)
        known = {name: [actor.address for actor in actors] for name, actors in members.items()}
        environments = {name: Environment(model, model.machines[name], representatives, known) for name in members}
        top_taint = tracking.begin(self.system, list(environments.values()))
        self.codec = shared_codec(list(environments.values()), lambda machine: known.get(machine, []), top_taint)
        self.troupes = {
            name: Troupe(self.system, self.codec, self, environments[name], actors) for name, actors in members.items()
        }
        for troupe in self.troupes.values():
            troupe.tracker = tracking.tracker(self.codec, troupe.machine, len(troupe.actors), holds_timers=True)
        self.pending: dict[str, Slots] = {}
        self.entrances = [*self._listed_inputs(), *self._conversation_inputs(), *self._pending_outcomes()]
        self.entrances += list(self._awaited_outcomes())
        self.origins = self._origins()
        self.gated = {name: sends for name, troupe in self.troupes.items() if (sends := self._crossings(troupe))}
        self._number_calls()

    def own(self, machine: str, instance: Expr) -> Expr:
        return instance + 1

    def child(self, parent: str, instance: Expr, machine: str, key: str) -> Expr:
        numbers = self.troupes[machine].numbers if machine in self.troupes else {}
        return ir.pick(
            instance, [numbers.get(f"{actor.address}/{key}", -1) + 1 for actor in self.troupes[parent].actors]
        )

    def rank(self, troupe: Troupe, instance: Expr) -> Expr:
        return ir.pick(instance, [self.ranks[actor.address] for actor in troupe.actors])

    def scope(self, troupe: Troupe, instance: Expr) -> Expr:
        scopes = sorted({actor.scope for actor in self.actors})
        return ir.pick(instance, [scopes.index(actor.scope) for actor in troupe.actors])

    def dispatch(self, block: Block, rank: Expr, troupes: list[Troupe]) -> Iterator[tuple[Troupe, Expr]]:
        """Iterate to write the case of each of these troupes, given the instance that has this rank."""
        names = [troupe.machine.qualified for troupe in troupes]
        which = block.let(ir.pick(rank, [[*names, each.machine].index(each.machine) for each in self.by_rank]))
        for case in block.cases([ir.equal(which, number) for number in range(len(troupes))]):
            numbers = [troupes[case].numbers.get(actor.address, 0) for actor in self.by_rank]
            yield troupes[case], block.let(ir.pick(rank, numbers))

    def place(self, actor: Actor) -> tuple[Troupe, int]:
        troupe = self.troupes[actor.machine]
        return troupe, troupe.numbers[actor.address]

    def members(self, group: str) -> list[Actor]:
        declared = any(each.name == group for each in self.configuration.groups)
        return [actor for actor in self.actors if actor.group == group and actor.declared == declared]

    def named(self, offer: Offer) -> list[Actor]:
        members = self.members(offer.group or "")
        return members if offer.index is None else members[offer.index : offer.index + 1]

    def offered(self) -> set[tuple[str, str]]:
        """The address and action of everything that comes from outside."""
        return {
            (entrance.troupe.actors[instance].address, entrance.offering.action.name)
            for entrance in self.entrances
            for instance in entrance.instances
        }

    def _entrance(self, actors: list[Actor], action: str) -> Iterator[Entrance]:
        for machine in dict.fromkeys(actor.machine for actor in actors):
            troupe = self.troupes[machine]
            instances = [troupe.numbers[actor.address] for actor in actors if actor.machine == machine]
            offerings = (each for each in troupe.environment.offerings if each.action.name == action)
            yield from (Entrance(troupe, instances, offering) for offering in offerings)

    def _listed_inputs(self) -> Iterator[Entrance]:
        seen = set[tuple[str, str]]()
        for offer in self.configuration.inputs:
            actors = [actor for actor in self.named(offer) if (actor.address, offer.action) not in seen]
            seen.update((actor.address, offer.action) for actor in actors)
            yield from self._entrance(actors, offer.action)

    def _conversation_inputs(self) -> Iterator[Entrance]:
        channels = {channel.conversation: channel for channel in self.plan.live}
        for actor in (actor for actor in self.actors if actor.machine in channels):
            troupe = self.troupes[actor.machine]
            if channels[actor.machine].fixes_principal and troupe.principals is None:
                most = self.codec.bounds(Opaque("Principal")).high
                troupe.principals = self.system.add_slots("principal", 0, most, len(troupe.actors))
            for action in ("Inbound", *_outcome_actions(troupe.machine, troupe.machine.effects[0])):
                yield from self._entrance([actor], action)

    def _pending_outcomes(self) -> Iterator[Entrance]:
        machine = self.model.machines[self.actors[0].machine]
        for effect in (*machine.effects, *machine.decisions) if self.plan.for_channel else ():
            if effect.outcomes and effect.kind not in self.pending:
                self.pending[effect.kind] = self.system.add_slots("pending", 0, MOST_ASKINGS)
                for action in _outcome_actions(machine, effect):
                    for entrance in self._entrance(self.actors[:1], action):
                        yield entrance._replace(via="outcome", kind=effect.kind)

    def _awaited_outcomes(self) -> Iterator[Entrance]:
        offered = self.offered()
        for troupe in self.troupes.values():
            for action in troupe.tracker.awaited:
                actors = [actor for actor in troupe.actors if (actor.address, action) not in offered]
                yield from (entrance._replace(via="outcome") for entrance in self._entrance(actors, action))

    def origins_of(self, entrance: Entrance) -> list[State]:
        """For each of its claims values, in order; none if it has no claims."""
        action = entrance.offering.action
        if entrance.via != "input" or not (action.handler and action.handler.claims):
            return []
        name, claims = f"{entrance.troupe.machine.qualified}.{action.name}", entrance.offering.domains[-1]
        if size(claims) > MOST_ORIGINS:
            raise TooLarge(f"`{action.name}` has more than {MOST_ORIGINS:,} claims values")
        return [{"action": name, "claims": value_at(claims, position)} for position in range(size(claims))]

    def _origins(self) -> list[State | None]:
        origins = {rfc8785.dumps(origin): origin for each in self.entrances for origin in self.origins_of(each)}
        self.origin_numbers = {text: number + 1 for number, text in enumerate(sorted(origins))}
        return [None, *(origins[text] for text in self.origin_numbers)]

    def _crossings(self, troupe: Troupe) -> list[s.Send]:
        """The sends of a troupe that may meet a gate."""
        scopes = {actor.scope for actor in troupe.actors}
        sends = (send for send in find(troupe.machine.actions, s.Send) if send.machine in self.troupes)
        return [send for send in sends if len(scopes | {each.scope for each in self.troupes[send.machine].actors}) > 1]

    def follows(self, machine: str, site: Site) -> Delivery | None:
        intent = site.intent
        if isinstance(intent, s.After):
            return machine, self.troupes[machine].machine.action(intent.action), site.arguments
        talks = isinstance(intent, s.Send) or (isinstance(intent, s.Spawn) and intent.detached)
        if talks and isinstance(intent, s.Send | s.Spawn) and intent.action and intent.machine in self.troupes:
            receiver = self.troupes[intent.machine]
            return intent.machine, receiver.machine.action(intent.action), receiver.tracker.adopt(site.arguments)
        return None

    def _number_calls(self) -> None:
        wires = Wires({name: troupe.steps for name, troupe in self.troupes.items()}, self.follows)
        for entrance in self.entrances:
            troupe, offering, branch = entrance.troupe, entrance.offering, ir.name(0, entrance.branches - 1)
            arguments = arguments_at(self.codec, Block(), offering, ir.name(0, offering.size - 1))
            received = troupe.tracker.receive(Block(), ir.FALSE, offering.action, arguments, branch, entrance.kind)
            wires.offer(troupe.machine.qualified, offering.action, received.arguments)
        for name, sends in self.gated.items():
            targets = [actor.address for send in sends for actor in self.troupes[send.machine].actors]
            texts = [targets, [send.action for send in sends], DENIAL_REASONS]
            numbers = [[self.codec.number(text) for text in each] for each in texts]
            denial = denial_of(self.troupes[name].machine)
            wires.carry(name, denial, denial_arguments(denial, *(ir.name(min(each), max(each)) for each in numbers)))
        wires.settle()
        for name, troupe in self.troupes.items():
            troupe.calls, keys = Calls(self.codec, wires.into(name)), len(troupe.timer_keys)
            troupe.timers = self.system.add_slots(
                "timers", 0, troupe.calls.size * bool(keys), len(troupe.actors) * keys or 1
            )
        spawns = (spawn for troupe in self.troupes.values() for spawn in find(troupe.machine.actions, s.Spawn))
        self.transit = Transit(
            self.system,
            self.configuration.transit,
            len(self.actors),
            max(troupe.calls.size for troupe in self.troupes.values()),
            len(self.origins),
            creations=any(spawn.action for spawn in spawns),
            gates=bool(self.gated),
        )
