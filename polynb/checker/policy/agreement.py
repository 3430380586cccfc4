"""Compares a table with the reference's evaluator.

Both evaluators are made of small functions. The reference's are run here as the model's were, each on all the values
that can reach it, which compares every row. Whole rulings are then compared on some rows, one at a time.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, reduce
from random import Random
from typing import Any

from polynb.checker.policy.columns import Place
from polynb.checker.policy.diagrams import Node, Row
from polynb.checker.policy.table import States, Table
from polynb.checker.refinement import Mismatch, require_same
from polynb.checker.wording import spell
from polynb.model.gate import UNKNOWN, Voice
from polynb.reference.policy import Policy, Said
from polynb.reference.policy_values import Piece

_MOST_WHOLE_RULINGS = 400
# So many lines are either cheap, since they exclude each other, or past any allowance.
_MOST_LINES_WORTH_WAITING_FOR, _STEPS_FOR_A_LONG_TRACKER = 16, 1_000_000
_ALLOW = ("allow", None)


class Agreement:
    def __init__(self, table: Table, theirs: Policy) -> None:
        self.table, self.theirs, self.diagrams = table, theirs, table.diagrams
        self._pieces: dict[Piece, Node] = {}
        self._said = cache(self._says)
        ours = [each.name for each in table.gate.enforced]
        duties = [*["unattributed"] * theirs.requires_attribution, *(each.name for each in theirs.obligations)]
        require_same("the obligations", ours, duties)
        require_same("the first states of the trackers", table.gate.initial, theirs.initial)

    def compare_rulings(self, reachable: Sequence[States]) -> int:
        """Gives the number of rows taken. A small table is taken whole."""
        judged = list(self._chosen(reachable))
        for states, row in judged:
            self.diagrams.spend(len(row) + 10 * len(self.theirs.conditions))
            facts, trackers = self.table.rows.facts(row), self.table.named(states)
            for approved in (True, False):
                ruling = self.table.gate.decide(facts, trackers, approved)
                ours = (ruling.verdict, ruling.reason, ruling.warnings, ruling.trackers)
                self._require("the ruling", ours, tuple(self.theirs.decide(facts, trackers, approved)), row)
            self._require("the table's ruling", self.diagrams.at(self.table.stances(states), row)[:2], ours[:2], row)
        return len({row for _, row in judged})

    def _chosen(self, reachable: Sequence[States]) -> Iterator[tuple[States, Row]]:
        rows, random = self.table.rows, Random(0)
        if self.diagrams.count(rows.possible) * len(reachable) <= _MOST_WHOLE_RULINGS:
            yield from ((states, row) for states in reachable for row in rows.all(rows.possible))
            return
        for states in reachable[:_MOST_WHOLE_RULINGS]:
            firsts = self.diagrams.first_rows(self.table.stances(states), rows.possible)
            yield from ((states, row) for row in firsts.values())
        yield from ((random.choice(reachable), rows.draw(random)) for _ in range(_MOST_WHOLE_RULINGS))

    def compare_every_row(self, reachable: Sequence[States], nevers: Mapping[str, Node]) -> None:
        diagrams, table, theirs = self.diagrams, self.table, self.theirs
        require_same("the `never` entries", list(nevers), list(theirs.claims))
        for name, truths in nevers.items():
            ours = diagrams.map(lambda truth: None if truth is UNKNOWN else truth, truths)
            self._require_alike(f"the condition of `{name}`", ours, self._of_piece(theirs.claims[name]))
        for position, obligation in enumerate(table.gate.enforced[theirs.requires_attribution :]):
            tracker = table.gate.trackers.get(obligation.name)
            for state in tracker.states if tracker else [None]:
                ours = diagrams.map(_as_said, table.heard(obligation, state).voice)
                said = diagrams.map(_plain, self._said(position, state))
                self._require_alike(f"what `{obligation.name}` says", ours, said)
        origin = [Place("effect.class"), Place("lineage.origin")]
        first = table.rows.tabulate(
            origin, lambda facts: ("deny", "unattributed") if theirs.unattributed(facts) else _ALLOW
        )
        for named, states in zip(map(table.named, reachable), reachable, strict=True):
            voices = (self._said(at, named.get(each.name)) for at, each in enumerate(theirs.obligations))
            verdicts = reduce(lambda so_far, said: diagrams.join(_prevailing, so_far, said), voices, first)
            self._require_alike("the verdict", diagrams.map(lambda its: its[:2], table.stances(states)), verdicts)

    def _says(self, position: int, state: str | None) -> Node:
        obligation = self.theirs.obligations[position]
        truths = [self._of_piece(condition) for condition in obligation.conditions]
        if len(truths) > _MOST_LINES_WORTH_WAITING_FOR and self.diagrams.steps_left < float("inf"):
            self.diagrams.steps_left = min(self.diagrams.steps_left, _STEPS_FOR_A_LONG_TRACKER)
        return self.diagrams.apply(lambda *vector: obligation.says(vector, state), truths)

    def _of_piece(self, root: Piece) -> Node:
        done, pending = self._pieces, [root]
        while root not in done:
            piece = pending[-1]
            if missing := [part for part in piece.parts if part not in done]:
                pending += missing
            elif piece.parts:
                done[pending.pop()] = self.diagrams.apply(piece.join, [done[part] for part in piece.parts])
            else:
                places = [Place(key, piece.within) for key in piece.reads]
                done[pending.pop()] = self.table.rows.tabulate(places, piece.value)
        return done[root]

    def _require_alike(self, what: str, ours: Node, theirs: Node) -> None:
        diagrams = self.diagrams
        if ours != theirs:
            differing = diagrams.both(self.table.rows.possible, diagrams.join(_differ, ours, theirs))
            if row := diagrams.first(differing):
                self._require(what, diagrams.at(ours, row), diagrams.at(theirs, row), row)

    def _require(self, what: str, ours: object, theirs: object, row: Row) -> None:
        if ours != theirs:
            cells = ", ".join(f"{name} = {spell(value)}" for name, value in self.table.rows.cells(row).items())
            raise Mismatch(f"on the row {cells}, {what} is {ours} in the bundle, and {theirs} in the reference")


def _differ(first: Any, second: Any) -> bool:
    return bool(first != second)


def _as_said(voice: Voice) -> tuple[str | None, ...]:
    verdict, reason, _ = voice.stance
    return "warn" if voice.warns else None if verdict == "allow" else verdict, reason, voice.target


def _plain(said: Said) -> tuple[str | None, ...]:
    return said.outcome, None if said.outcome == "warn" else said.reason, said.state


def _prevailing(so_far: tuple[str, str | None], said: Said) -> tuple[str, str | None]:
    return so_far if said.outcome in (None, "warn") else Policy.prevailing(so_far, (str(said.outcome), said.reason))
