"""The rows of a decision table: each proposal, crossed with the values that its facts can take together."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from random import Random

from polynb.checker.policy.columns import PRESENCES, Column, Place, columns_of, is_fixed, owner_of, place_of
from polynb.checker.policy.diagrams import Diagrams, Node, Row
from polynb.model.gate import CHAINS, OPERATIONS, UNKNOWN, value_of
from polynb.model.modules import Model
from polynb.model.policies import Bundle, Operation, Term, decision_read, facts_read, is_taken, machine_read
from polynb.model.proposals import Proposal
from polynb.model.types import State, Value
from polynb.model.values import least

# The parts of a decision's record that each answer has.
_OF_EACH_ANSWER = ("taken", "answer", "conf", "margin")


class Rows:
    """Level 0 is the proposal, and level n is the nth of `columns`. `possible` tells which rows are in the table."""

    def __init__(
        self,
        model: Model,
        bundle: Bundle,
        conditions: Sequence[Term],
        proposals: Sequence[Proposal],
        tick: Callable[[Diagrams], None],
    ) -> None:
        self.model, self.proposals = model, proposals
        self.columns = dict(enumerate(columns_of(model, bundle, conditions, proposals), start=1))
        self.diagrams = Diagrams([[1] * max(len(proposals), 1), *(its.weights for its in self.columns.values())], tick)
        self._types = dict(bundle.types)
        naming = ["effect.kind", *(("send.to", "send.action") * any(each.effect is None for each in proposals))]
        read = dict.fromkeys([*naming, *facts_read(tuple(conditions))])
        self.fixed = [key for key in read if is_fixed(key, proposals)]
        self.positions = self.diagrams.tabulate([0], lambda at: at[0])  # of each row's proposal
        self.possible = reduce(self.diagrams.both, self._constraints(), self.diagrams.leaf(bool(proposals)))

    def _constraints(self) -> Iterator[Node]:
        diagrams = self.diagrams
        present = {level: self._present(level, column) for level, column in self.columns.items()}
        anchors: dict[str, Node] = {}  # by owner or fact: the rows in which it is present
        for level, column in sorted(self.columns.items(), key=lambda pair: not _is_in_each(pair[1].place.key)):
            key = column.place.key
            yield diagrams.join(bool.__eq__, present[level], anchors.setdefault(key, present[level]))
            if _is_in_each(key):
                yield diagrams.join(bool.__eq__, present[level], anchors.setdefault(owner_of(key), present[level]))
            elif owner_of(key) in anchors:
                yield diagrams.join(bool.__le__, present[level], anchors[owner_of(key)])
            if self.proposals:
                yield self._offered(level, column, present[level])

    def _present(self, level: int, column: Column) -> Node:
        absent = False if is_taken(column.place.key) else UNKNOWN
        return self.holding(level, lambda value: value is not absent)

    def _offered(self, level: int, column: Column, present: Node) -> Node:
        """The rows in which this column has a value that the proposal can carry."""
        diagrams, key = self.diagrams, column.place.key
        carried = diagrams.tabulate([0], lambda at: self.carries(self.proposals[at[0]], key))
        rows = diagrams.join(lambda carries, has: carries is None or carries == has, carried, present)
        if is_taken(key):
            return diagrams.both(rows, self.holding(level, lambda value: value is not UNKNOWN))
        if not any(each.varying.get(key) for each in self.proposals):
            return rows
        words = diagrams.tabulate([0], lambda at: (*(self.proposals[at[0]].varying.get(key) or ()), UNKNOWN))
        return diagrams.both(rows, diagrams.join(operator.contains, words, self.holding(level, lambda value: value)))

    def carries(self, proposal: Proposal, key: str) -> bool | None:
        """Whether the proposal has this fact: always, never, or with None sometimes."""
        if read := machine_read(key):
            return proposal.machine.qualified == read[0] or (None if self.model.machines[read[0]].service else False)
        if read := decision_read(key):
            return None if any(each.name == read[0] for each in proposal.machine.decisions) else False
        return key in proposal.facts or (None if key in proposal.varying or not is_fixed(key, ()) else False)

    def holding(self, level: int, function: Callable[[Value], Value]) -> Node:
        return self.diagrams.tabulate([level], lambda at: function(self.columns[level].values[at[0]]))

    def levels(self, places: Iterable[Place]) -> list[int]:
        read = list(places)
        fixed = [0] * any(is_fixed(place.key, self.proposals) for place in read)
        return fixed + [level for level, column in self.columns.items() if any(map(column.place.overlaps, read))]

    def tabulate(self, places: Iterable[Place], function: Callable[[State], Value]) -> Node:
        """`function` is run on each combination of the values of `places`, which must be all that it reads."""
        levels = self.levels(places)
        return self.diagrams.tabulate(levels, lambda positions: function(self._facts(levels, positions)))

    def of_term(self, term: Term) -> Node:
        if (place := place_of(term)) or not isinstance(term, Operation):
            return self.tabulate([place] if place else [], lambda facts: value_of(term, facts))
        function, operands = OPERATIONS[term.operator], [self.of_term(operand) for operand in term.operands]
        if term.operator in CHAINS:
            return reduce(lambda left, right: self.diagrams.join(function, left, right), operands)
        return self.diagrams.apply(function, operands)

    def facts(self, row: Row) -> State:
        """As the gate would be given them."""
        return self._facts(range(len(row)), row)

    def _facts(self, levels: Iterable[int], positions: Row) -> State:
        facts: dict[str, Value] = {}
        absent = []
        for level, position in zip(levels, positions, strict=True):
            if level == 0:
                facts |= self.proposals[position].facts if self.proposals else {}
                continue
            (key, path), value = self.columns[level].place, self.columns[level].values[position]
            if value is UNKNOWN:
                absent.append(key)
            else:
                facts[key] = _with(facts[key] if key in facts else path and least(self._types[key]), path, value)
        return {key: value for key, value in facts.items() if key not in absent} if absent else facts

    def named_facts(self, position: int) -> dict[str, Value]:
        """Those of a proposal that the table shows."""
        facts = self.proposals[position].facts
        return {key: facts[key] for key in self.fixed if key in facts}

    def cells(self, row: Row) -> dict[str, Value]:
        """By the names of the columns. One that is left out is unknown."""
        values = {column.name: column.values[row[level]] for level, column in self.columns.items()}
        return self.named_facts(row[0]) | {name: value for name, value in values.items() if value is not UNKNOWN}

    def all(self, rows: Node, start: Row = ()) -> Iterator[Row]:
        if rows != self.diagrams.false and len(start) == self.diagrams.bottom:
            yield start
        elif rows != self.diagrams.false:
            for run, child in self.diagrams.runs(rows, len(start)):
                for position in run:
                    yield from self.all(child, (*start, position))

    def draw(self, random: Random) -> Row:
        diagrams, node, row = self.diagrams, self.possible, []
        for level in range(diagrams.bottom):
            run, node = random.choice([each for each in diagrams.runs(node, level) if each[1] != diagrams.false])
            row.append(random.choice(run))
        return tuple(row)


def _is_in_each(key: str) -> bool:
    """Whether the fact is present wherever its owner is."""
    read = decision_read(key)
    return read[1] in _OF_EACH_ANSWER if read else key in PRESENCES or machine_read(key) is not None


def _with(whole: Value, path: Sequence[str | int], value: Value) -> Value:
    if not path:
        return value
    changed = whole.copy()
    changed[path[0]] = _with(whole[path[0]], path[1:], value)
    return changed
