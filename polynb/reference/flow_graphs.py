"""The states and steps of the flow search: for a machine alone, a family and a configuration.

Each is the plain search over states that also hold taints. Only an offered input changes: it may have several branches.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from polynb.reference import configuration, family
from polynb.reference.check import INPUTS_KEPT
from polynb.reference.expressions import Frame
from polynb.reference.flow_rules import PENDING, Flows
from polynb.reference.inputs import Inputs
from polynb.reference.instances import Machines, Move
from polynb.reference.layout import Layout
from polynb.reference.parts import Instance, Local, Offer, Parts
from polynb.reference.semantics import Fault, Input, Semantics
from polynb.reference.system import Transition
from polynb.reference.types import Data, Value, encode


class Offered(NamedTuple):
    move: Input


class FlowMachine:
    """A node is the canonical JSON of a state."""

    def __init__(self, machine: Semantics, inputs: Inputs) -> None:
        self._machine, self._inputs = machine, inputs
        self._rules = Flows(Machines(machine.names.modules), alone=True)[machine.name]
        self._offers = list(map(Offered, inputs)) if inputs.count <= INPUTS_KEPT else None
        self.start = encode(machine.initial)
        self._states = {self.start: machine.initial}

    def transitions(self, node: bytes) -> Iterator[Transition[Value, bytes]]:
        state, rules = self._states[node], self._rules
        awaited, terminal = rules.awaited(state), self._machine.is_terminal(state)
        for offer in self._offers or map(Offered, self._inputs):
            action, plain, claims = offer.move
            for before, data in rules.branches(state, action, plain) if action in awaited else ((state, plain),):
                frame = Frame(before, action, data, claims)
                if not terminal:
                    self._machine.handle(frame)
                if frame.post is None:
                    yield offer, node if before is state else self._node(before), False, ()
                    continue
                notes, cut = rules.follow(frame)
                rules.arm(frame)
                yield offer, None if cut else self._node(frame.post), True, notes

    def _node(self, state: Data) -> bytes | None:
        """None if the state lies outside the instance."""
        node = encode(state)
        if node not in self._states:
            if self._machine.outside(state):
                return None
            self._states[node] = state
        return node


class FlowFamily(family.Family):
    def __init__(self, parent: str, machines: Machines, representatives: int | None) -> None:
        super().__init__(parent, machines, representatives)
        self._flows = Flows(machines, alone=False)

    def _taken(self, who: family.Relative, frame: Frame) -> family.Taken:
        if frame.post is None:
            return super()._taken(who, frame)
        rules = self._flows[who.machine.name]
        notes, cut = rules.follow(frame)
        rules.arm(frame)
        taken = super()._taken(who, frame)
        return taken._replace(after=None if cut else taken.after, faults=notes)

    def transitions(self, node: family.Node) -> list[Transition[family.Offer, family.Node]]:
        places = {who.key: place for place, who in enumerate(node)}
        awaited = {who.key: self._flows[who.machine.name].awaited(who.fields) for who in node}
        found = []
        for step in super().transitions(node):
            move = step[0].move
            if move.action not in awaited[move.target]:
                found.append(step)
                continue
            place = places[move.target]
            who = node[place]
            for fields, data in self._flows[who.machine.name].branches(who.fields, move.action, move.data):
                taker = self.relative(who.key, who.machine, fields, who.wiring)
                taken = self.take(taker, Input(move.action, data, move.claims))
                found.append(self._cascade((*node[:place], taker, *node[place + 1 :]), step[0], taken))
        return found


class FlowParts(Parts):
    def __init__(self, layout: Layout, machines: Machines) -> None:
        super().__init__(layout, machines)
        self.flows = Flows(machines, alone=False)
        self._branches: dict[tuple[Instance, Offer], list[Local]] = {}

    def _accepted(
        self, who: Instance, frame: Frame, timers: Data, origin: Data | None, principal: str | None, faults: list[Fault]
    ) -> Local:
        notes, cut = self.flows[who.machine.name].follow(frame, principal)
        result = super()._accepted(who, frame, timers, origin, principal, notes)
        return replace(result, after=None) if cut else result

    def branches(self, who: Instance, offer: Offer) -> list[Local]:
        """The result of each branch of an input or an outcome."""
        if (who, offer) not in self._branches:
            move, rules = offer.move, self.flows[who.machine.name]
            self._branches[who, offer] = [
                self._step(
                    self.instance(who.address, who.machine, fields, who.timers, who.principal),
                    replace(offer, move=move._replace(data=data)),
                )
                for fields, data in rules.branches(who.fields, move.action, move.data, offer.kind)
            ]
        return self._branches[who, offer]


class FlowConfiguration(configuration.Configuration):
    make_parts = FlowParts
    _parts: FlowParts

    def __init__(self, layout: Layout, machines: Machines, representatives: int | None) -> None:
        super().__init__(layout, machines, representatives)
        self._outcomes: dict[tuple[configuration.Roster, str, str], list[Offer]] = {}

    def transitions(self, node: configuration.Node) -> list[configuration.Step]:
        roster, instances, _, _ = node
        steps = super().transitions(node)
        awaited = {
            who.address: self._parts.flows[who.machine.name].awaited(who.fields)
            for who in instances
            if PENDING in who.fields
        }
        if not awaited:
            return steps
        outside = [step for step in steps if step[0].move.via in ("input", "outcome")]  # They come first.
        found: list[configuration.Step] = []
        for step in outside:
            move = step[0].move
            found += self._branched(node, [step[0]]) if move.action in awaited.get(move.target, ()) else [step]
        offered = {(step[0].taker, step[0].move.action) for step in outside}
        for address, actions in awaited.items():
            who = instances[roster.places[address]]
            for action in who.machine.actions:
                if action in actions and (address, action) not in offered:
                    found += self._branched(node, self._unlisted(roster, who, action))
        return found + steps[len(outside) :]

    def _unlisted(self, roster: configuration.Roster, who: Instance, action: str) -> list[Offer]:
        """An outcome that is offered only because its taint is pending."""
        key = (roster, who.address, action)
        if key not in self._outcomes:
            inputs = roster.domains[who.machine.name].of(action)
            self._outcomes[key] = [self._parts.offer(Move("outcome", who.address, *given)) for given in inputs]
        return self._outcomes[key]

    def _branched(self, node: configuration.Node, offers: Sequence[Offer]) -> Iterator[configuration.Step]:
        for offer in offers:
            place = node[0].places[offer.taker]
            for result in self._parts.branches(node[1][place], offer):
                yield self._apply(node, place, offer, result)
