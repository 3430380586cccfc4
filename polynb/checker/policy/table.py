"""The gate's ruling on each row, in each combination of the trackers' states."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from functools import cache, partial
from typing import NamedTuple

from polynb.checker.policy.diagrams import Node, Row, appended
from polynb.checker.policy.rows import Rows
from polynb.checker.report import Step
from polynb.checker.wording import spell
from polynb.model.gate import UNKNOWN, Enforced, Gate, Stance, Truth, Voice, prevailing
from polynb.model.policies import Block, Move, Rule, Term, Tracker, facts_read, is_taken
from polynb.model.types import Conf

States = tuple[str, ...]  # one for each tracker, in source order


class Heard(NamedTuple):
    """What one obligation says of each row, whole and in parts."""

    voice: Node
    stance: Node
    lets_pass: Node
    target: Node


class Reached(NamedTuple):
    """How a combination of states is first reached."""

    before: States
    row: Row


Tree = dict[States, Reached | None]


class Table:
    def __init__(self, gate: Gate, rows: Rows) -> None:
        self.gate, self.rows, self.diagrams = gate, rows, rows.diagrams
        self.initial: States = tuple(gate.initial.values())
        self.truths = cache(self._truths)
        self.heard = cache(self._heard)
        self.stances = cache(self._stances)
        self.moves = cache(self._moves)

    def named(self, states: States) -> dict[str, str]:
        return dict(zip(self.gate.trackers, states, strict=True))

    def _truths(self, obligation: Enforced) -> list[Node]:
        return [self.rows.of_term(condition) for condition in obligation.body.conditions]

    def _deciding(self, obligation: Enforced, state: str | None) -> list[Node]:
        """Only a tracker's first line of each sort counts. With the rest false, n lines make n² cases and not 2ⁿ."""
        diagrams, truths = self.diagrams, self.truths(obligation)
        if not isinstance(obligation.body, Tracker):
            return truths
        deciding, undecided = [], {Block: diagrams.true, Move: diagrams.true}
        for line, truth in zip(obligation.body.lines, truths, strict=True):
            first = (
                diagrams.where(partial(_fires, line), truth, undecided[type(line)])
                if state in line.states
                else diagrams.false
            )
            undecided[type(line)] = diagrams.join(bool.__gt__, undecided[type(line)], first)
            deciding.append(first)
        return deciding

    def _heard(self, obligation: Enforced, state: str | None) -> Heard:
        deciding = self._deciding(obligation, state)
        voice = self.diagrams.apply(lambda *truths: obligation.says(truths, state), deciding)
        parts: tuple[Callable[[Voice], object], ...] = (
            lambda said: said.stance,
            lambda said: said.stance.verdict != "deny",
            lambda said: said.target,
        )
        return Heard(voice, *(self.diagrams.map(part, voice) for part in parts))

    def voices(self, states: States) -> Iterator[tuple[Enforced, Heard]]:
        named = self.named(states)
        return ((each, self.heard(each, named.get(each.name))) for each in self.gate.enforced)

    def _stances(self, states: States) -> Node:
        """Before any approval."""
        stances = self.diagrams.leaf(Stance())
        for _, heard in self.voices(states):
            stances = self.diagrams.join(prevailing, stances, heard.stance)
        return stances

    def passing(self, states: States, within: Node, dropped: Collection[str] = ()) -> Node:
        """The rows that are allowed, or could be approved. The obligations that are `dropped` deny nothing."""
        for obligation, heard in self.voices(states):
            if obligation.name not in dropped:
                within = self.diagrams.both(within, heard.lets_pass)
        return within

    def targets(self, states: States) -> Node:
        targets = self.diagrams.leaf(())
        for obligation, heard in self.voices(states):
            if obligation.name in self.gate.trackers:
                targets = self.diagrams.join(appended, targets, heard.target)
        return targets

    def _moves(self, states: States, within: Node, dropped: frozenset[str]) -> dict[States, Row]:
        return self.diagrams.first_rows(self.targets(states), self.passing(states, within, dropped))

    def search(self, tree: Tree, within: Node, dropped: frozenset[str] = frozenset()) -> Iterator[States]:
        """Breadth first from what `tree` holds, which it extends."""
        queue = list(tree)
        for states in queue:
            yield states
            for after, row in self.moves(states, within, dropped).items():
                if after not in tree:
                    tree[after] = Reached(states, row)
                    queue.append(after)

    def whens(self, row: Row) -> Iterator[tuple[Enforced, Rule, Truth]]:
        """Each rule, and the value of its `when`."""
        for each in self.gate.enforced:
            if isinstance(each.body, Rule):
                yield each, each.body, self.diagrams.at(self.truths(each)[0], row)

    def skipped(self, row: Row) -> list[Enforced]:
        return [each for each, rule, when in self.whens(row) if when is UNKNOWN and rule.on_unknown == "skip"]

    def step(self, states: States, row: Row, about: Term | None = None) -> Step:
        """A proposal that passes. It names the unknown facts that `about` reads, or a rule that is not satisfied."""
        stance, after = (self.diagrams.at(node, row) for node in (self.stances(states), self.targets(states)))
        said = "allowed" if stance.verdict == "allow" else f"escalated by {stance.reason}, and approved"
        skipped = self.skipped(row)
        said += "".join(f"; {each.name} is skipped, since its `when` is unknown" for each in skipped)
        causes = [*skipped, *(each for each in self.gate.enforced if each.node == stance.node)]
        facts, cells = self.rows.facts(row), self.rows.cells(row)
        read = facts_read((about, *(each.body for each in causes)))
        spelt = [(key, "unknown") for key in read if key not in facts and not is_taken(key)]
        confidences = (each for each in self.rows.columns.values() if isinstance(each.type, Conf))
        spelt += [(each.name, spell(cells[each.name], each.type)) for each in confidences if each.name in cells]
        kind = self.rows.proposals[row[0]].kind
        return Step(self.named(states), kind, cells, self.named(after), reason=said, spelt=tuple(spelt))

    def path(self, tree: Tree, states: States) -> tuple[Step, ...]:
        steps = []
        while reached := tree[states]:
            steps.append(self.step(*reached))
            states = reached.before
        return tuple(reversed(steps))


def _fires(line: Block | Move, truth: Truth) -> bool:
    return truth is True or (truth is UNKNOWN and isinstance(line, Block))
