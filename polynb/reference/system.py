"""The search of several instances together, and the replay of its witnesses."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from typing import Generic, NamedTuple, Protocol, TypeVar

from polynb.reference.check import STUTTER, Finding, Summary
from polynb.reference.expressions import Frame
from polynb.reference.instances import Move
from polynb.reference.properties import Invariant
from polynb.reference.search import Search, Tick
from polynb.reference.semantics import Fault
from polynb.reference.types import Data, encode


class HasMove(Protocol):
    @property
    def move(self) -> Move: ...


Node = TypeVar("Node", bound=Hashable)
Offer = TypeVar("Offer", bound=HasMove)
# What is offered; where it leads, or None if it is cut; whether it is accepted; what it shows.
# A plain tuple, since a search makes a million.
Transition = tuple[Offer, Node | None, bool, Sequence[Fault]]


class GlobalStep(NamedTuple):
    """`result` is "accepted", "rejected" or "cut". `post` is None if it is cut."""

    move: Move
    result: str
    post: Data | None


class System(ABC, Generic[Offer, Node]):
    """A node is a state in a form that is quick to hash. `code` is that of a broken invariant."""

    def __init__(self, start: Node, invariants: Sequence[Invariant], code: str) -> None:
        self._invariants, self._code = invariants, code
        self.start = start
        self.initial = self.as_json(start)
        self.search: Search[Node, Offer] = Search(start)
        self._targets: list[list[int]] = []

    @abstractmethod
    def transitions(self, node: Node) -> list[Transition[Offer, Node]]:
        """In search order. A loop may lead to `node` itself, which spares hashing it."""

    @abstractmethod
    def own_faults(self, node: Node, transitions: Sequence[Transition[Offer, Node]]) -> list[Fault]:
        """What a state shows, the invariants of the whole aside."""

    @abstractmethod
    def frame(self, node: Node) -> Frame:
        """What a property reads."""

    @abstractmethod
    def as_json(self, node: Node) -> Data: ...

    @abstractmethod
    def from_json(self, state: Data) -> Node: ...

    def steps(self, state: Data) -> list[GlobalStep]:
        node = self.from_json(state)
        steps = []
        for offer, post, accepted, _ in self.transitions(node):
            if post is None:
                steps.append(GlobalStep(offer.move, "cut", None))
            else:
                result = "accepted" if accepted else "rejected"
                steps.append(GlobalStep(offer.move, result, state if post is node else self.as_json(post)))
        return steps

    def state(self, index: int) -> Data:
        """The state that `check` found under this number."""
        return self.as_json(self.search.nodes[index])

    def targets(self, index: int) -> list[int]:
        """For each step of that state, the number of the state that it leads to, or -1 if it is cut."""
        return self._targets[index]

    def _state_faults(self, node: Node, transitions: Sequence[Transition[Offer, Node]]) -> list[Fault]:
        found = self.own_faults(node, transitions)
        if self._invariants:
            frame = self.frame(node)
            found += [(self._code, claim.name) for claim in self._invariants if not claim.holds(frame)]
        return found

    def check(self, tick: Tick = lambda: None) -> Summary:
        """`tick` is called often, and may raise to stop."""
        search = self.search = Search(self.start)
        self._targets = []
        first: dict[Fault, tuple[int, list[Offer]]] = {}  # A state, and the step that follows its path.
        unmet = [test for claim in self._invariants for test in claim.needs_state]
        for number, node in enumerate(search.nodes):
            tick()
            transitions = self.transitions(node)
            for fault in self._state_faults(node, transitions):
                first.setdefault(fault, (number, []))
            if unmet:
                frame = self.frame(node)
                unmet = [test for test in unmet if not test(frame)]
            targets = []
            for offer, post, _, faults in transitions:
                for fault in faults:
                    first.setdefault(fault, (number, [offer]))
                targets.append(number if post is node else -1 if post is None else search.reach(post, number, offer))
            self._targets.append(targets)
            self.note_steps(node, transitions, targets)
        count, cut = sum(map(len, self._targets)), any(-1 in targets for targets in self._targets)
        findings = [
            Finding(*fault, tuple(offer.move for offer in [*search.path(number), *last]))
            for fault, (number, last) in first.items()
        ]
        vacuous = tuple(claim.name for claim in self._invariants if any(test in unmet for test in claim.needs_state))
        return self.finish(Summary(len(search.nodes), count, tuple(findings), 0, vacuous), cut, tick)

    def note_steps(self, node: Node, transitions: Sequence[Transition[Offer, Node]], targets: list[int]) -> None:
        """Sees each state of the main search in turn, to keep what `finish` needs."""

    def finish(self, summary: Summary, cut: bool, tick: Tick) -> Summary:
        """Completes the summary of the main search, in which some step was `cut` or none was."""
        return summary._replace(findings=tuple(sorted(summary.findings, key=lambda finding: finding.code)))

    def replay(self, finding: Finding, states: Sequence[Data | None]) -> str | None:
        """What is wrong with a witness, given the state that it claims after each step. None if it is sound."""
        nothing = f"does not show {finding.code}" + (f" for `{finding.subject}`" if finding.subject else "")
        if finding.inputs is None:
            return None if self.is_note(finding) else f"it has no witness, and so {nothing}"
        if len(states) != len(finding.inputs):
            return f"it has {len(finding.inputs)} steps and {len(states)} states"
        nodes = [self.start]
        taken: list[list[Transition[Offer, Node]]] = []  # Two kinds may share an outcome, so a move may fit two steps.
        for number, (move, claimed) in enumerate(zip(finding.inputs, states, strict=True), 1):
            fitting = list(self._fitting(nodes[-1], move))
            if not fitting and not self._stutters(finding, nodes[-1], move):
                return f"step {number} is not offered: {move}"
            posts = [post for _, post, _, _ in fitting if post is not None] if fitting else [nodes[-1]]
            reached = [post for post in posts if self.as_json(post) == claimed][:1]
            taken.append([step for step in fitting if step[1] is None or step[1] in reached])
            if not reached and not taken[-1]:
                return f"step {number} leads to {self.as_json(posts[0])}, not to {claimed}"
            if not reached and (number < len(states) or finding.cycle is not None):
                return f"step {number} is cut, and nothing can follow it"
            nodes += reached
        if finding.cycle is not None or finding.code == "PL3301":
            return self.replay_lasso(finding, nodes, taken)
        shown = [fault for _, _, _, faults in taken[-1] for fault in faults] if taken else []
        if len(nodes) > len(taken):
            shown += self._state_faults(nodes[-1], self.transitions(nodes[-1]))
        return None if finding[:2] in shown else f"its end {nothing}"

    def _fitting(self, node: Node, move: Move) -> Iterator[Transition[Offer, Node]]:
        for step in self.transitions(node):
            if step[0].move == move and encode(step[0].move) == encode(move):  # Python alone takes True for 1.
                yield step

    def _stutters(self, finding: Finding, node: Node, move: Move) -> bool:
        return move.action == STUTTER.action and finding.cycle is not None and not self.transitions(node)

    def is_note(self, finding: Finding) -> bool:
        """Whether the finding is of a kind that has no witness."""
        return False

    def replay_lasso(
        self, finding: Finding, nodes: Sequence[Node], taken: Sequence[Sequence[Transition[Offer, Node]]]
    ) -> str | None:
        return f"`{finding.subject}` is no liveness property"
