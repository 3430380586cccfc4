"""A parent and its attached children, searched as one. A joint step is an offered step and its whole cascade."""

from collections.abc import Sequence
from typing import NamedTuple

from polynb.reference.expressions import Frame
from polynb.reference.inputs import Inputs
from polynb.reference.instances import Machines, Move, broken_by_step, broken_invariants, escapes
from polynb.reference.overview import Group, Overview
from polynb.reference.semantics import Fault, Input, Semantics
from polynb.reference.system import System, Transition
from polynb.reference.types import STRING, Data, Value, encode, only
from polynb.syntax import tree

DEEPEST = 8
PARENT = "parent"
Wiring = tuple[Value, Value]  # The `on complete` and `on parent terminal` actions.


class Offer(NamedTuple):
    move: Move


class Relative:
    """The parent or a child, in one of its states. Equal ones are one object."""

    def __init__(self, key: str, machine: Semantics, fields: Data, wiring: Wiring) -> None:
        self.key, self.machine, self.fields, self.wiring = key, machine, fields, wiring
        self.terminal = machine.is_terminal(fields)
        self.faults = broken_invariants(machine, key, fields)
        self.offered: list[tuple[Offer, Taken]] | None = None
        self.delivered: dict[bytes, Taken] = {}


class Taken(NamedTuple):
    """One relative's own step. `after` is None unless it is accepted and stays inside the instance."""

    after: Relative | None
    accepted: bool
    unhandled: bool
    intents: list[Data]  # Its attached spawns and its signals.
    faults: list[Fault]


Node = tuple[Relative, ...]  # The parent, then the children by key.


class Family(System[Offer, Node]):
    def __init__(self, parent: str, machines: Machines, representatives: int | None) -> None:
        self.machines, self._representatives = machines, representatives
        self._parent = machine = machines[parent]
        self._relatives: dict[bytes, Relative] = {}
        self._offers: dict[tuple[str, str], list[Offer]] = {}
        children = machine.statements.children
        singles = {key: machines[child] for key, child in children.items()} | {PARENT: machine}
        groups = {}
        for tag, indices in machine.statements.families.items():
            members = [(index, f"{tag}{index}") for index in range(min(indices), max(indices) + 1)]
            groups[tag] = Group(machines[children[members[0][1]]], members)
        start = (self.relative(PARENT, machine, machine.initial),)
        overview = Overview(machine.names, groups, self.frame(start), singles)
        written = only(tree.ComposeInvariant, machine.names.machines[parent.rpartition(".")[2]].members)
        super().__init__(start, [overview.invariant(node.name.text, node.condition) for node in written], "PL5001")

    def relative(self, key: str, machine: Semantics, fields: Data, wiring: Wiring = (None, None)) -> Relative:
        identity = encode([key, machine.name, fields, wiring])
        if identity not in self._relatives:
            self._relatives[identity] = Relative(key, machine, fields, wiring)
        return self._relatives[identity]

    def take(self, who: Relative, given: Input) -> Taken:
        return self._taken(who, who.machine.receive(who.fields, given, "self"))

    def _taken(self, who: Relative, frame: Frame) -> Taken:
        machine = who.machine
        faults = broken_by_step(machine, who.key, frame)
        if frame.post is None:
            return Taken(None, False, frame.reason is None, [], faults)
        if outside := escapes(machine, frame.post):
            return Taken(None, True, False, [], faults + outside)
        intents = [intent for intent in frame.intents if intent["op"] == "signal" or intent.get("detached") is False]
        return Taken(self.relative(who.key, machine, frame.post, who.wiring), True, False, intents, faults)

    def _offered(self, who: Relative) -> list[tuple[Offer, Taken]]:
        machine = who.machine
        if (who.key, machine.name) not in self._offers:
            inputs = Inputs(machine, self._representatives)
            actions = [action for action in machine.actions if action not in machine.statements.completion_keys]
            offers = [Offer(Move("input", who.key, *given)) for action in actions for given in inputs.of(action)]
            self._offers[who.key, machine.name] = offers
        offers = [] if who.terminal else self._offers[who.key, machine.name]
        who.offered = [(offer, self.take(who, Input._make(offer.move[2:5]))) for offer in offers]
        return who.offered

    def transitions(self, node: Node) -> list[Transition[Offer, Node]]:
        found: list[Transition[Offer, Node]] = []
        for place, who in enumerate(node):
            for offer, taken in self._offered(who) if who.offered is None else who.offered:
                after = taken.after
                if after is None:
                    found.append((offer, None if taken.accepted else node, taken.accepted, taken.faults))
                elif not (taken.intents or after.terminal):
                    found.append((offer, (*node[:place], after, *node[place + 1 :]), True, taken.faults))
                else:
                    found.append(self._cascade(node, offer, taken))
        return found

    def _cascade(self, node: Node, offer: Offer, taken: Taken) -> Transition[Offer, Node]:
        cascade = Cascade(self, node)
        whole = cascade.follow(taken, 0)
        return offer, _node(cascade.relatives) if whole else None, taken.accepted, cascade.faults

    def own_faults(self, node: Node, transitions: Sequence[Transition[Offer, Node]]) -> list[Fault]:
        return [fault for who in node for fault in who.faults]

    def frame(self, node: Node) -> Frame:
        return Frame({who.key: who.fields for who in node})

    def as_json(self, node: Node) -> Data:
        wirings = self._parent.statements.wirings
        wiring = {who.key: list(who.wiring) for who in node[1:] if len(wirings[who.key]) > 1}
        return {who.key: who.fields for who in node} | ({"(wiring)": wiring} if wiring else {})

    def from_json(self, state: Data) -> Node:
        statements = self._parent.statements
        relatives = {PARENT: self.relative(PARENT, self._parent, state[PARENT])}
        for key in state.keys() - {PARENT, "(wiring)"}:
            complete, cancel = state.get("(wiring)", {}).get(key) or next(iter(statements.wirings[key]))
            machine = self.machines[statements.children[key]]
            relatives[key] = self.relative(key, machine, state[key], (complete, cancel))
        return _node(relatives)


def _node(relatives: dict[str, Relative]) -> Node:
    return (relatives[PARENT], *[relatives[key] for key in sorted(relatives) if key != PARENT])


class Cascade:
    """What follows an offered step. Each method says whether the cascade may go on."""

    def __init__(self, family: Family, node: Node) -> None:
        self._family = family
        self.relatives = {who.key: who for who in node}
        self.faults: list[Fault] = []

    def follow(self, taken: Taken, depth: int) -> bool:
        self.faults += taken.faults
        if (who := taken.after) is None:
            return not taken.accepted
        self.relatives[who.key] = who
        if not all(self._intent(intent, depth + 1) for intent in taken.intents):
            return False
        if not who.terminal:
            return True
        if who.key != PARENT:
            return self._complete(who, depth + 1)
        return all(self._cancel(child.key, depth + 1) for child in _node(self.relatives)[1:])

    def _stop(self, code: str, key: str) -> bool:
        self.faults.append((code, key))
        return False

    def _deliver(self, to: str, action: str, data: Data, key: str, depth: int) -> bool:
        """`key` is that of the child concerned, whichever way the delivery goes."""
        if depth > DEEPEST:
            return self._stop("PL5201", key)
        who, identity = self.relatives[to], encode([action, data])
        if identity not in who.delivered:
            who.delivered[identity] = self._family.take(who, Input(action, data))
        taken = who.delivered[identity]
        return self.follow(taken, depth) and (not taken.unhandled or self._stop("PL5102", key))

    def _intent(self, intent: Data, depth: int) -> bool:
        key, action = intent["key"], intent["action"]
        if depth > DEEPEST:
            return self._stop("PL5201", key)
        if intent["op"] == "signal":
            if key not in self.relatives:
                return self._stop("PL5104", key)
            return self._deliver(key, action, intent["data"], key, depth)
        if key in self.relatives:
            return self._stop("PL5101", key)
        machine, wiring = self._family.machines[intent["machine"]], (intent["onComplete"], intent["onParentTerminal"])
        child = self.relatives[key] = self._family.relative(key, machine, machine.initial, wiring)
        if action and not self._deliver(key, action, intent["data"], key, depth):
            return False
        return not child.terminal or self._complete(child, depth + 1)  # It may start in a terminal state.

    def _complete(self, child: Relative, depth: int) -> bool:
        if (action := child.wiring[0]) is None:
            return True
        params = self.relatives[PARENT].machine.actions[action]
        data = {name: child.key if slot.type is STRING else child.fields for name, slot in params.items()}
        return self._deliver(PARENT, action, data, child.key, depth)

    def _cancel(self, key: str, depth: int) -> bool:
        child = self.relatives[key]
        if child.terminal or (action := child.wiring[1]) is None:
            return True
        return self._deliver(key, action, dict.fromkeys(child.machine.actions[action], "parent-terminal"), key, depth)
