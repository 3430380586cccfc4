"""The states and steps of the flow search: for a machine alone, a family and a configuration.

Each is the plain search over states that also hold taints. Only an offered input changes: it may have several branches.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from msgspec.structs import replace

from polynb.reference import configuration, family
from polynb.reference.expressions import Frame
from polynb.reference.flow_rules import PENDING, Flows, Taints
from polynb.reference.inputs import INPUTS_KEPT, Inputs
from polynb.reference.instances import Machines, Move
from polynb.reference.layout import Layout
from polynb.reference.parts import Instance, Local, Offer, Parts
from polynb.reference.semantics import Fault, Input, Semantics
from polynb.reference.system import Transition
from polynb.reference.types import Data, Taint, Value, encode


class Offered(NamedTuple):
    move: Input


class Change(NamedTuple):
    """What an accepted step does to a state."""

    writes: Data
    created: list[tuple[int, Taint]]
    timers: Data


# An input, its change with that change's JSON (None if it is refused), and what it shows.
Result = tuple[Offered, tuple[bytes, Change] | None, list[Fault]]


class FlowMachine:
    """A node is the canonical JSON of a state. Those that give a handler the same view share its results."""

    def __init__(self, machine: Semantics, inputs: Inputs) -> None:
        self._machine, self._inputs = machine, inputs
        self._rules = Flows(Machines(machine.names.modules), alone=True)[machine.name]
        few = inputs.count <= INPUTS_KEPT
        self._listed = {action: list(inputs.of(action)) for action in machine.actions} if few else None
        self.start = encode(machine.initial)
        self._states = {self.start: machine.initial}
        self._kept: dict[tuple[str, bytes | None, bytes], list[Result]] = {}  # By action, view and taints.
        self._room = INPUTS_KEPT

    def transitions(self, node: bytes) -> Iterator[Transition[Value, bytes]]:
        state, rules = self._states[node], self._rules
        awaited, terminal = rules.awaited(state), self._machine.is_terminal(state)
        for action in self._machine.actions:
            branches = []
            for before, taints in rules.takings(state, action) if action in awaited else [(state, None)]:
                results = self._results(state, terminal, action, taints)
                branches.append(self._steps(before, node if before is state else self._node(before), results))
            # Each input's branches stand together.
            yield from branches[0] if len(branches) == 1 else chain.from_iterable(zip(*branches, strict=True))

    def _steps(self, state: Data, node: bytes | None, results: Iterable[Result]) -> Iterator[Transition[Value, bytes]]:
        reached: dict[bytes, tuple[bytes | None, list[Fault]]] = {}
        for offer, accepted, notes in results:
            if accepted is None:
                yield offer, node, False, ()
                continue
            key, change = accepted
            if key not in reached:
                post, full = self._rules.hold(state | change.writes, change.created)
                reached[key] = None if full else self._node(self._rules.arm(post, change.timers)), full
            target, full = reached[key]
            yield offer, target, True, notes + full if full else notes

    def _results(self, state: Data, terminal: bool, action: str, taints: Taints) -> Iterable[Result]:
        key = (action, None if terminal else self._machine.view(state, action), encode(taints))
        if key not in self._kept:
            results = (self._result(state, terminal, given, taints) for given in self._offered(action))
            if (size := len(self._inputs.ordinals[action])) > self._room:
                return results
            self._kept[key] = list(results)
            self._room -= size
        return self._kept[key]

    def _offered(self, action: str) -> Iterable[Input]:
        return self._listed[action] if self._listed else self._inputs.of(action)

    def _result(self, state: Data, terminal: bool, given: Input, taints: Taints) -> Result:
        frame = Frame(state, given.action, self._rules.put(given.action, given.data, taints), given.claims)
        if not terminal:
            self._machine.handle(frame)
        if frame.post is None:
            return Offered(given), None, []
        notes, created = self._rules.shown(frame)
        change = Change(frame.writes, created, self._rules.timers(frame))
        return Offered(given), (encode(change), change), notes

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
        frame.post = rules.arm(frame.post, rules.timers(frame))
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
        found: list[configuration.Step] = []
        offered, outside = set(), 0
        for step in steps:
            move = step[0].move
            if move.via not in ("input", "outcome"):  # These come first.
                break
            outside += 1
            if move.action in awaited.get(move.target, ()):
                offered.add((move.target, move.action))
                found += self._branched(node, [step[0]])
            else:
                found.append(step)
        for address, actions in awaited.items():
            who = instances[roster.places[address]]
            for action in who.machine.actions:
                if action in actions and (address, action) not in offered:
                    found += self._branched(node, self._unlisted(roster, who, action))
        return found + steps[outside:]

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
