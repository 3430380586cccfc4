"""The part of a table that a report shows. Rows that are judged alike are merged into one line."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from polynb.checker.policy.columns import Column
from polynb.checker.policy.diagrams import Node, Row
from polynb.checker.policy.table import States, Table
from polynb.checker.report import TableRow
from polynb.checker.wording import spell
from polynb.model.gate import UNKNOWN
from polynb.model.policies import Rule
from polynb.model.types import Range, Value

MOST_LINES = 200
_MOST_SPELT_RUNS = 12


class _Line(NamedTuple):
    """For each column so far, the runs of its positions that the line covers; None for all that are possible."""

    choices: tuple[tuple[range, ...] | None, ...]
    judged: tuple[Node, ...]  # what is left to tell of the stance, and of each rule that can warn
    reaching: Counter[Node]  # what is left of the possible rows, with the number of ways to get there


def shown_rows(table: Table, reachable: Sequence[States], faulty: Collection[tuple[States, Row]]) -> Iterator[TableRow]:
    """The first lines, a line for each verdict and reason, and one for each `faulty` row that has its very values."""
    firsts: dict[object, tuple[States, Row]] = {}
    for states in reachable:
        for stance, row in table.diagrams.first_rows(table.stances(states), table.rows.possible).items():
            firsts.setdefault(stance, (states, row))
    wanted = [*faulty, *islice(firsts.values(), MOST_LINES // 2)]
    room = MOST_LINES - len(wanted)
    for states in reachable:
        own = [row for where, row in wanted if where == states]
        if own or room > 0:
            lines = _Lines(table, states, [row for where, row in faulty if where == states])
            found = {line.choices: line for line in islice(lines.below(lines.root), max(room, 0))}
            room -= len(found)
            found |= {line.choices: line for row in own for line in lines.below(lines.root, row)}
            yield from map(lines.told, found.values())


class _Lines:
    def __init__(self, table: Table, states: States, exact: Sequence[Row]) -> None:
        self.table, self.diagrams, self.states, self._exact = table, table.diagrams, states, exact
        self._warns = {
            each.name: table.diagrams.map(lambda voice: voice.warns, heard.voice)
            for each, heard in table.voices(states)
            if isinstance(each.body, Rule) and "warn" in (each.body.otherwise, each.body.on_unknown)
        }
        self.root = _Line((), (table.stances(states), *self._warns.values()), Counter({table.rows.possible: 1}))

    def below(self, line: _Line, through: Row | None = None) -> Iterator[_Line]:
        level = len(line.choices)
        if level == self.diagrams.bottom:
            yield line
            return
        for longer in self._split(line, level):
            if through is None or _covers(longer.choices[-1], through[level]):
                yield from self.below(longer, through)

    def _split(self, line: _Line, level: int) -> list[_Line]:
        diagrams = self.diagrams
        exact = {row[level] for row in self._exact if all(map(_covers, line.choices, row))}
        apart = range(diagrams.sizes[0]) if level == 0 else exact
        ends = {0, *diagrams.ends([*line.judged, *line.reaching], level), *apart, *(each + 1 for each in apart)}
        groups: dict[object, tuple[list[range], tuple[Node, ...], Counter[Node]]] = {}
        for start, end in pairwise(sorted(ends)):
            run, judged = range(start, end), tuple(diagrams.child(node, level, start) for node in line.judged)
            diagrams.spend(len(judged))
            for node, ways in line.reaching.items():
                if (child := diagrams.child(node, level, start)) != diagrams.false:
                    mark = repr(self.table.rows.named_facts(start)) if level == 0 else start in exact and run
                    runs, _, reaching = groups.setdefault((judged, mark), ([], judged, Counter()))
                    runs += [run] * (run not in runs[-1:])
                    reaching[child] += ways * diagrams.weight(level, run)
        found = list(groups.values())
        alike = len({judged for _, judged, _ in found}) == 1
        if level and alike and sum(len(run) for runs, _, _ in found for run in runs) > 1:
            return [_Line((*line.choices, None), found[0][1], sum((each for _, _, each in found), Counter()))]
        return [_Line((*line.choices, tuple(runs)), judged, reaching) for runs, judged, reaching in found]

    def told(self, line: _Line) -> TableRow:
        rows, (proposals, *choices) = self.table.rows, line.choices
        stance, *warns = map(self.diagrams.value, line.judged)
        pairs = list(zip(rows.columns.values(), choices, strict=True))
        cells = {column.name: _cell(column, runs) for column, runs in pairs if runs}
        assert proposals is not None
        return TableRow(
            rows.named_facts(proposals[0].start) | {name: cell for name, cell in cells.items() if cell is not UNKNOWN},
            self.table.named(self.states),
            stance.verdict,
            stance.reason,
            stance.node,
            warnings=tuple(name for name, does in zip(self._warns, warns, strict=True) if does),
            any_of=tuple(column.name for column, runs in pairs if runs is None),
            count=line.reaching.total(),
        )


def _covers(runs: tuple[range, ...] | None, position: int) -> bool:
    return runs is None or any(position in run for run in runs)


def _cell(column: Column, runs: tuple[range, ...]) -> Value:
    """One value, or the words for several: `0..49`, `Low | High | unknown`."""
    positions = [position for run in runs for position in run]
    if len(positions) == 1 and column.weights[positions[0]] == 1:
        return column.values[positions[0]]
    pieces: list[list[Value]] = []
    for position in positions:
        value = column.values[position]
        if not isinstance(column.type, Range) or value is UNKNOWN:
            pieces.append(["unknown" if value is UNKNOWN else spell(value)])
        elif pieces and pieces[-1][-1] == value - 1:
            pieces[-1][1:] = [value + column.weights[position] - 1]
        else:
            pieces.append([value, value + column.weights[position] - 1])
    words = ["..".join(map(str, dict.fromkeys(piece))) for piece in pieces]
    return " | ".join([*words[:_MOST_SPELT_RUNS], *["…"] * (len(words) > _MOST_SPELT_RUNS)])
