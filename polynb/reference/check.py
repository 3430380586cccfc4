"""Every check of one machine alone: the main search, then the side searches over the graph that it leaves."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from math import prod
from typing import NamedTuple

from polynb.reference.asking import Asking, Pending
from polynb.reference.expressions import Frame, Run
from polynb.reference.inputs import INPUTS_KEPT, Inputs
from polynb.reference.lasso import FairGraph
from polynb.reference.properties import Claim, Invariant, Liveness, Never, PathProperty
from polynb.reference.search import Search, Tick, first_path
from polynb.reference.semantics import Fault, Input, Semantics
from polynb.reference.types import Data, Value, encode, only
from polynb.syntax import tree

DEADLOCKS_LISTED = 20
STUTTER = Input("(stutter)", {}, None)


class Finding(NamedTuple):
    """`inputs` is None where there is no witness. The code is "" for a lasso that only the repeated search finds."""

    code: str
    subject: str
    inputs: tuple[Value, ...] | None = None  # Each an Input or, where instances talk, a Move.
    cycle: int | None = None
    environment: str | None = None


class Summary(NamedTuple):
    """`findings` come by code, then in the order found."""

    states: int
    transitions: int
    findings: tuple[Finding, ...]
    deadlocks: int
    vacuous: tuple[str, ...]


class Edge(NamedTuple):
    ordinal: int
    action: str
    target: int | None
    accepted: bool = False
    intents: Sequence[Data] = ()
    faults: Sequence[Fault] = ()


def is_repeated(claim: Liveness, asking: Asking) -> bool:
    """Whether the property is searched again with outcomes and timers offered only while they are asked for."""
    targets = [member.target for group in claim.fairness for member in group.members]
    return any(target.text in asking.outcomes_and_timers for target in only(tree.Name, targets))


class Check:
    def __init__(self, machine: Semantics, inputs: Inputs, tick: Tick, skip: Container[str]) -> None:
        self._machine, self._inputs, self._tick = machine, inputs, tick
        self._asking = Asking(machine)
        self._searched_apart = [
            claim
            for claim in machine.properties
            if isinstance(claim, Never | PathProperty | Liveness) and claim.name not in skip
        ]
        self._adjudicated = [d for d in machine.decisions if d in machine.statements.adjudicated and d not in skip]
        self._search: Search[bytes, int] = Search(encode(machine.initial))
        self._states = [machine.initial]
        # Each state's accepted steps. Other steps are all loops, so the first of each action stands for the rest.
        self._edges: list[list[Edge]] = []
        self._first: dict[Fault, tuple[int, list[int]]] = {}  # A state, and the steps that follow its path.
        self._deadlocked: list[int] = []
        self._cut = False
        self._kinds: set[str] = set()
        # By decision and answer: the first step that acts on it, and each choice of confidence at which one does.
        self._acted: dict[str, dict[bytes, tuple[int, int, set[bytes]]]] = defaultdict(dict)
        self._unmet_in_state = [test for claim in machine.properties for test in claim.needs_state]
        self._unmet_accepted = [test for claim in machine.properties for test in claim.needs_accepted]
        self._unmet_in_step = [test for claim in machine.properties for test in claim.needs_step]

    def run(self) -> Summary:
        inputs: Iterable[Input] = list(self._inputs) if self._inputs.count <= INPUTS_KEPT else self._inputs
        invariants = only(Invariant, self._machine.properties)
        for number, state in enumerate(self._states):
            frame = Frame(state)
            for invariant in invariants:
                if not invariant.holds(frame):
                    self._first.setdefault(("PL3001", invariant.name), (number, []))
            self._unmet_in_state = self._unmet_in_state and _unmet(self._unmet_in_state, frame)
            self._expand(number, state, inputs)
        findings = sorted(self._findings(), key=lambda finding: finding.code)
        vacuous = tuple(claim.name for claim in self._machine.properties if self._is_vacuous(claim))
        count = len(self._states)
        return Summary(count, count * self._inputs.count, tuple(findings), len(self._deadlocked), vacuous)

    def _expand(self, number: int, state: Data, inputs: Iterable[Input]) -> None:
        machine = self._machine
        handle, reject_properties = machine.handle, machine.reject_properties
        terminal, keep = machine.is_terminal(state), bool(self._searched_apart or self._adjudicated)
        edges, looped, stuck = [], None, not (terminal or machine.service)
        self._tick()
        for ordinal, (action, data, claims) in enumerate(inputs):
            if ordinal & 1023 == 1023:
                self._tick()
            frame = Frame(state, action, data, claims)
            if terminal:
                frame.reason = "terminal"
            else:
                handle(frame)
            for claim in reject_properties:
                if not claim.holds(frame):
                    self._first.setdefault(("PL3003", claim.name), (number, [ordinal]))
            if self._unmet_in_step:
                self._unmet_in_step = _unmet(self._unmet_in_step, frame)
            if frame.post is not None:
                stuck = False
                target, faults = self._accept(number, ordinal, frame)
                if keep:
                    edges.append(Edge(ordinal, action, target, True, frame.intents or (), faults or ()))
            elif keep and action != looped:
                looped = action
                edges.append(Edge(ordinal, action, number))
        self._edges.append(edges)
        if stuck:
            self._deadlocked.append(number)

    def _accept(self, number: int, ordinal: int, frame: Frame) -> tuple[int | None, list[Fault]]:
        """Judges an accepted step, and gives the number of its new state, or None if it is cut."""
        key = encode(frame.post)
        target = self._search.numbers.get(key)
        outside = self._machine.outside(frame.post) if target is None else ()
        if outside:
            self._cut = True
        elif target is None:
            target = self._search.reach(key, number, ordinal)
            self._states.append(frame.post)
        faults = self._machine.faults(frame, outside)
        for fault in faults:
            self._first.setdefault(fault, (number, [ordinal, ordinal] if fault[0] == "PL4002" else [ordinal]))
        if self._unmet_accepted:
            self._unmet_accepted = _unmet(self._unmet_accepted, frame)
        if frame.intents:
            self._kinds.update(self._machine.kinds(frame.intents))
            for name, decision in self._machine.decisions.items():
                if decision.is_ok(frame.action, frame.data) and self._machine.is_risky(frame.intents):
                    answer = encode([frame.data[param] for param in decision.filled_from("answer")])
                    choice = encode([frame.data[param] for param in decision.filled_from("conf", "margin")])
                    self._acted[name].setdefault(answer, (number, ordinal, set()))[2].add(choice)
        return target, faults

    def _is_vacuous(self, claim: Claim) -> bool:
        if isinstance(claim, PathProperty):
            return any(second not in self._kinds for _, second in claim.orders)
        unmet = {*self._unmet_in_state, *self._unmet_accepted, *self._unmet_in_step}
        return not unmet.isdisjoint([*claim.needs_state, *claim.needs_accepted, *claim.needs_step])

    def _witness(self, ordinals: Iterable[int], after: int = 0) -> tuple[Input, ...]:
        """These inputs, after the path to a state."""
        return tuple(map(self._inputs.at, [*self._search.path(after), *ordinals]))

    def _findings(self) -> Iterator[Finding]:
        nevers = {("PL3002", claim.name) for claim in only(Never, self._searched_apart)}
        for fault, (number, ordinals) in self._first.items():
            finding = Finding(*fault, self._witness(ordinals, number))
            if fault not in nevers:
                yield finding
            elif path := self._constrained(fault):
                yield finding._replace(inputs=self._witness(path))
            else:
                yield finding._replace(environment="unconstrained")
        for number in self._deadlocked[:DEADLOCKS_LISTED]:
            yield Finding("PL3201", "", self._witness([], number))
        for name, effect in self._machine.effects.items():
            if effect.unguarded and ("PL4003", name) not in self._first:
                yield Finding("PL4003", name, ())
            yield from (Finding(code, name) for code in effect.faults)
        for name, answers in self._acted.items():
            decision = self._machine.decisions[name]
            domains = self._inputs.parameters[decision.ok]
            choices = prod(domains[param].size for param in decision.filled_from("conf", "margin"))
            if ungated := [(number, ordinal) for number, ordinal, acted in answers.values() if len(acted) == choices]:
                yield Finding("PL6201", name, self._witness([ungated[0][1]], ungated[0][0]))
        for name in self._adjudicated:
            if path := self._early_adjudication(name):
                yield Finding("PL6203", name, self._witness(path))
        for claim in only(PathProperty, self._searched_apart):
            if (path := self._broken_path(claim)) is not None:
                yield Finding("PL4001", claim.name, self._witness(path))
        for liveness in only(Liveness, self._searched_apart):
            yield from self._liveness(liveness)

    def _accepted(self, state: int) -> list[Edge]:
        return [edge for edge in self._edges[state] if edge.accepted]

    def _constrained(self, fault: Fault) -> list[int] | None:
        def steps(node: tuple[int, Pending]) -> Iterator[tuple[int, tuple[int, Pending] | None, bool]]:
            for edge in self._accepted(node[0]):
                if edge.action not in self._asking.sent:
                    for pending in self._asking.after(node[1], edge.action, edge.intents):
                        target = None if edge.target is None else (edge.target, pending)
                        yield edge.ordinal, target, fault in edge.faults

        return first_path((0, ()), steps, self._tick)

    def _early_adjudication(self, decision: str) -> list[int] | None:
        def steps(state: int) -> Iterator[tuple[int, int | None, bool]]:
            for edge in self._accepted(state):
                if not self._machine.decisions[decision].is_ok(edge.action, self._inputs.at(edge.ordinal).data):
                    yield edge.ordinal, edge.target, f"outcome.{decision}" in self._machine.kinds(edge.intents)

        return first_path(0, steps, self._tick)

    def _broken_path(self, claim: PathProperty) -> list[int] | None:
        def steps(node: tuple[int, tuple[int, ...]]) -> Iterator[tuple[int, tuple[int, tuple[int, ...]] | None, bool]]:
            for edge in self._accepted(node[0]):
                monitor = claim.advance(node[1], self._machine.kinds(edge.intents)) if edge.intents else node[1]
                target = None if edge.target is None or monitor is None else (edge.target, monitor)
                yield edge.ordinal, target, monitor is None

        start = claim.start()
        return [] if start is None else first_path((0, start), steps, self._tick)

    def _liveness(self, claim: Liveness) -> Iterator[Finding]:
        if lasso := self._lasso("PL3301", claim, self._states, self._edges):
            yield lasso
            return
        if self._cut and not any(code == "PL3901" for code, _ in self._first):
            yield Finding("PL3901", claim.name)
        if is_repeated(claim, self._asking) and (lasso := self._lasso("", claim, *self._graph_as_asked())):
            yield lasso

    def _graph_as_asked(self) -> tuple[list[Data], list[list[Edge]]]:
        """The states paired with what is pending, where an asked action is offered only while it is asked for."""
        search: Search[tuple[int, Pending], int] = Search((0, ()))
        graph = []
        for number, (state, pending) in enumerate(search.nodes):
            self._tick()
            edges = []
            for edge in self._edges[state]:
                for after in self._asking.after(pending, edge.action, edge.intents):
                    target = edge.target
                    if target is not None:
                        target = search.reach((target, after), number, edge.ordinal) if edge.accepted else number
                    edges.append(Edge(edge.ordinal, edge.action, target, edge.accepted))
            graph.append(edges)
        return [self._states[state] for state, _ in search.nodes], graph

    def _lasso(self, code: str, claim: Liveness, states: list[Data], edges: list[list[Edge]]) -> Finding | None:
        groups = self._inputs.groups(claim.fairness)
        taken_by = defaultdict(list)
        for number, group in enumerate(groups):
            for ordinal in (ordinal for span in group for ordinal in span):
                taken_by[ordinal].append(number)
        graph = FairGraph(edges, lambda edge: taken_by[edge.ordinal] if edge.accepted else (), len(groups), self._tick)
        triggers = [claim.trigger(Frame(state)) for state in states] if claim.trigger else None
        if (found := graph.lasso(triggers, [claim.goal(Frame(state)) for state in states])) is None:
            return None
        prefix, cycle = (self._witness(edge.ordinal for edge in part) for part in found)
        return Finding(code, claim.name, prefix + (cycle or (STUTTER,)), cycle=len(prefix))


def _unmet(conditions: list[Run], frame: Frame) -> list[Run]:
    return [condition for condition in conditions if not condition(frame)]
