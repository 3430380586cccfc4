"""The global states of a configuration, and the steps between them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from operator import attrgetter

from polynb.reference.check import Finding, Summary
from polynb.reference.expressions import Frame
from polynb.reference.inputs import Inputs
from polynb.reference.instances import Machines, Move
from polynb.reference.layout import Layout
from polynb.reference.overview import Overview
from polynb.reference.parts import Instance, Local, Message, Offer, Parts
from polynb.reference.progress import Edge, Progress
from polynb.reference.search import Tick
from polynb.reference.semantics import Fault
from polynb.reference.system import System, Transition
from polynb.reference.types import Data, only
from polynb.syntax import tree

MOST_PENDING = 3
BOUND_HITS = ("PL3901", "PL5301", "PL5302")
IN_DELIVERY_ORDER = attrgetter("order")


class Roster:
    """Which instances exist, and what the environment offers them."""

    def __init__(self, instances: Sequence[Instance], layout: Layout) -> None:
        self.places = {who.address: place for place, who in enumerate(instances)}
        self.spawned: dict[str, list[str]] = {
            name: [who.address for who in instances[len(layout.declared) :] if who.machine is group.machine]
            for name, group in layout.groups.items()
            if group.members is None
        }
        self.inputs: list[tuple[int, list[Offer]]] = []  # By the place of the instance that takes them.
        self.outcomes: dict[str, list[Offer]] = {}
        self.domains: dict[str, Inputs] = {}  # By machine.


Pending = tuple[tuple[str, int], ...]  # The count of each kind.
# The instances that exist, their states, the messages in delivery order, and what is pending.
Node = tuple[Roster, tuple[Instance, ...], tuple[Message, ...], Pending]
Step = Transition[Offer, Node]


class Configuration(System[Offer, Node]):
    make_parts = Parts

    def __init__(self, layout: Layout, machines: Machines, representatives: int | None) -> None:
        self._layout, self._machines, self._representatives = layout, machines, representatives
        self._parts = self.make_parts(layout, machines)
        self._rosters: dict[tuple[tuple[str, str], ...], Roster] = {}
        self._pending = cache(self._count)
        self._edges: list[list[Edge]] = []  # Kept only for liveness.
        instances = tuple(
            self._parts.instance(address, machine, fields, {})
            for address, (machine, fields, _) in layout.declared.items()
        )
        start: Node = (self._roster(instances), instances, (), ())
        overview = Overview(layout.names, layout.groups, self.frame(start))
        written = only(tree.Invariant, layout.properties)
        self._liveness = {node.name.text: Progress(node, overview) for node in only(tree.Liveness, layout.properties)}
        super().__init__(start, [overview.invariant(node.name.text, node.condition) for node in written], "PL5401")

    def _roster(self, instances: Sequence[Instance]) -> Roster:
        identity = tuple([(who.address, who.machine.name) for who in instances])
        if identity not in self._rosters:
            self._rosters[identity] = roster = Roster(instances, self._layout)
            self._fill(roster, instances)
        return self._rosters[identity]

    def _fill(self, roster: Roster, instances: Sequence[Instance]) -> None:
        addresses = defaultdict(list)
        for who in instances:
            addresses[who.machine.name].append(who.address)
        for name in list(addresses):
            roster.domains[name] = Inputs(self._machines[name], self._representatives, addresses)

        def offers(via: str, who: Instance, action: str, kind: str | None = None) -> Iterator[Offer]:
            field = channel.principal if (channel := who.machine.names.channel) else None
            for given in roster.domains[who.machine.name].of(action):
                principal = given.claims[field] if field and given.claims else None
                yield self._parts.offer(Move(via, who.address, *given), kind, principal)

        for address, action in dict.fromkeys(self._listed(roster, instances)):
            place = roster.places[address]
            roster.inputs.append((place, list(offers("input", instances[place], action))))
        for kind, outcomes in self._parts.awaited.items():
            actions = [action for action in instances[0].machine.actions if action in outcomes]
            roster.outcomes[kind] = [
                offer for action in actions for offer in offers("outcome", instances[0], action, kind)
            ]

    def _listed(self, roster: Roster, instances: Sequence[Instance]) -> Iterator[tuple[str, str]]:
        """The addresses and actions that the environment offers, in order."""
        for name, index, action in self._layout.inputs:
            declared = self._layout.groups[name].members
            for number, address in enumerate(roster.spawned[name]) if declared is None else declared:
                if index in (None, number):
                    yield address, action
        for who in instances:
            if who.machine.name in self._layout.live:
                outcomes = who.machine.effects["send"].outcomes
                yield who.address, "Inbound"
                yield from ((who.address, action) for action in who.machine.actions if action in outcomes)

    def transitions(self, node: Node) -> list[Step]:
        roster, instances, transit, _ = node
        local, apply = self._parts.local, self._apply
        unborn = [message.to for message in transit if message.creates]
        found: list[Step] = []
        for place, offers in roster.inputs:
            who = instances[place]
            if unborn and who.address in unborn:
                continue
            for offer in [o for o in offers if o.principal in (None, who.principal)] if who.principal else offers:
                result = offer.results.get(who) or local(who, offer)
                if result.accepted:
                    found.append(apply(node, place, offer, result))
                else:
                    found.append((offer, node, False, result.faults))
        for offer in self._due(node, unborn):
            place = roster.places[offer.taker]
            who = instances[place]
            found.append(apply(node, place, offer, offer.results.get(who) or local(who, offer)))
        return found

    @staticmethod
    def _due(node: Node, unborn: Sequence[str]) -> list[Offer]:
        """The outcomes, timers and messages. Each uses itself up, whatever its result."""
        roster, instances, transit, pending = node
        due = [offer for kind, _ in pending for offer in roster.outcomes[kind]] if pending else []
        for who in instances:
            due += who.firings
        previous = None
        for message in transit:
            if message is not previous and (message.creates or message.to not in unborn):
                due += message.offers
            previous = message
        return due

    def _apply(self, node: Node, place: int, offer: Offer, result: Local) -> Step:
        roster, before, transit, pending = node
        instances, messages, cuts = list(before), list(transit), []
        faults = result.faults
        if result.after is not None:
            instances[place] = result.after
        if offer.message:
            messages.remove(offer.message)
        if result.spawns:
            cuts += self._spawn(result, instances, messages)
            roster = self._roster(instances)
        for message in result.sends:
            if message.to in roster.places:
                messages.append(message)
            else:
                faults = [*faults, result.lost]
        if len(messages) > self._layout.transit:
            cuts.append(("PL5301", ""))
        if offer.kind or result.asks:
            pending, full = self._pending(pending, offer.kind, result.asks)
            cuts += full
        if cuts or result.after is None:
            return offer, None, True, [*faults, *cuts]
        if result.sends or result.spawns:
            messages.sort(key=IN_DELIVERY_ORDER)
        return offer, (roster, tuple(instances), tuple(messages), pending), result.accepted, faults

    def _count(self, pending: Pending, answered: str | None, asks: Sequence[str]) -> tuple[Pending, list[Fault]]:
        """What is pending after a step, and a fault for each kind that then has too many."""
        counts = Counter(dict(pending)) - Counter([answered] if answered else [])
        counts.update(asks)
        pending = tuple([(kind, counts[kind]) for kind in self._parts.awaited if counts[kind]])
        return pending, [("PL3901", kind) for kind, count in pending if count > MOST_PENDING]

    def _spawn(self, result: Local, instances: list[Instance], messages: list[Message]) -> list[Fault]:
        """Adds the new instances and their creation messages, and gives what cuts the step."""
        collisions = []
        for key, child, creation in result.spawns:
            if any(who.address == child.address for who in instances):
                collisions.append(("PL5101", key))
            else:
                instances.append(child)
                messages += [creation] if creation else []
        declared = len(self._layout.declared)
        instances[declared:] = sorted(instances[declared:], key=attrgetter("address"))
        return collisions or ([("PL5302", "")] if len(instances) > self._layout.instances else [])

    def own_faults(self, node: Node, transitions: Sequence[Step]) -> list[Fault]:
        _, instances, transit, _ = node
        found = [fault for who in instances for fault in who.faults]
        if not transit and any(who.unfinished for who in instances) and not any(step[2] for step in transitions):
            found.append(("PL5402", ""))
        return found

    def frame(self, node: Node) -> Frame:
        return Frame({who.address: who.fields for who in node[1]}, data=node[0].spawned)

    def as_json(self, node: Node) -> Data:
        _, instances, transit, pending = node
        state: Data = {who.address: who.fields for who in instances}
        state["(transit)"] = [message.json for message in transit]
        if timers := {who.address: who.timers for who in instances if who.timers}:
            state["(timers)"] = timers
        if pending:
            state["(pending)"] = dict(pending)
        if principals := {who.address: who.principal for who in instances if who.principal}:
            state["(principals)"] = principals
        return state

    def from_json(self, state: Data) -> Node:
        machines = {address: declared.machine for address, declared in self._layout.declared.items()}
        for address in sorted(address for address in state if "/" in address):
            parent, _, key = address.rpartition("/")
            spawned = machines[parent].statements.detached_keys
            machines[address] = self._machines[next(name for name in spawned if key in spawned[name])]
        timers, principals, counts = (state.get(name, {}) for name in ("(timers)", "(principals)", "(pending)"))
        instances = tuple(
            self._parts.instance(address, machine, state[address], timers.get(address, {}), principals.get(address))
            for address, machine in machines.items()
        )
        transit = tuple(sorted(map(self._parts.message, state["(transit)"]), key=IN_DELIVERY_ORDER))
        pending = tuple((kind, counts[kind]) for kind in self._parts.awaited if kind in counts)
        return self._roster(instances), instances, transit, pending

    def finish(self, summary: Summary, cut: bool, tick: Tick) -> Summary:
        findings, vacuous = list(summary.findings), list(summary.vacuous)
        if self._liveness:
            unexplained = cut and not any(finding.code in BOUND_HITS for finding in findings)
            frames = [self.frame(node) for node in self.search.nodes]
            for name, claim in self._liveness.items():
                lasso, tested = claim.search(frames, self._edges, tick)
                findings += [lasso] if lasso else [Finding("PL3901", name)] if unexplained else []
                vacuous += [] if tested else [name]
        return super().finish(summary._replace(findings=tuple(findings), vacuous=tuple(vacuous)), cut, tick)

    def note_steps(self, node: Node, transitions: Sequence[Step], targets: list[int]) -> None:
        """Rejected inputs are all the same loop, so the first stands for the rest."""
        if not self._liveness:
            return
        if node is self.start:
            self._edges = []
        edges, looped = [], False
        for (offer, post, accepted, _), target in zip(transitions, targets, strict=True):
            if post is not node or not looped:
                looped = looped or post is node
                edges.append(Edge(None if post is None else target, offer, accepted))
        self._edges.append(edges)

    def _unspawned(self, node: Node) -> set[str]:
        """The spawned groups to which the text could still add a member."""
        roster, instances = node[:2]
        machines = [
            machine
            for who in instances
            for machine, keys in who.machine.statements.detached_keys.items()
            if any(f"{who.address}/{key}" not in roster.places for key in keys)
        ]
        for name in machines:
            machines += self._machines[name].statements.detached_keys.keys() - machines
        return {name for name in roster.spawned if self._layout.groups[name].machine.name in machines}

    def is_note(self, finding: Finding) -> bool:
        return finding.code == "PL3901" and finding.subject in self._liveness

    def replay_lasso(self, finding: Finding, nodes: Sequence[Node], taken: Sequence[Sequence[Step]]) -> str | None:
        claim, start = self._liveness.get(finding.subject), finding.cycle
        if claim is None or finding.code != "PL3301":
            return super().replay_lasso(finding, nodes, taken)
        if start is None or not 0 <= start < len(taken) or nodes[start] != nodes[-1]:
            return "its cycle does not close"
        if not claim.is_broken_by([self.frame(node) for node in nodes], start, self._unspawned(nodes[-1])):
            return f"it does not break `{finding.subject}`"

        def groups(steps: Sequence[Step]) -> set[object]:
            return {group for offer, _, accepted, _ in steps for group in claim.groups(offer, accepted)}

        always_enabled = set.intersection(*(groups(self.transitions(node)) for node in nodes[start:]))
        if always_enabled - groups([step for steps in taken[start:] for step in steps]):
            return "its cycle is not fair: a group stays enabled and is never taken"
        return None
