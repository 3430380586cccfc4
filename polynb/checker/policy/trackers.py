"""Whether each tracker can always still reach a state in which nothing is owed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import product
from typing import NamedTuple

from polynb.checker.ledger import Ledger
from polynb.checker.policy.diagrams import Node
from polynb.checker.policy.table import States, Table, Tree
from polynb.compiler.arguments import listed
from polynb.compiler.types import is_enum
from polynb.diagnostics import Code
from polynb.model.gate import Enforced
from polynb.model.policies import machine_read


class Setting(NamedTuple):
    """One value for each enum field that the policies read of a service, and the rows that have them."""

    values: tuple[str, ...]  # as conditions
    rows: Node


def check_trackers(table: Table, ledger: Ledger, reachable: Tree) -> None:
    """A debt that arises only if a service changes its value on the way is a warning: the service may change back."""
    for obligation in table.gate.enforced:
        tracker = table.gate.trackers.get(obligation.name)
        if tracker and set(tracker.end) != set(tracker.states):
            debt = _Debt(table, ledger, obligation)
            if not debt.report({table.initial: None}, Code.UNDISCHARGEABLE_MANDATE):
                debt.report(reachable, None)


def _settings(table: Table) -> Iterator[Setting]:
    rows, choices = table.rows, []
    for level, column in rows.columns.items():
        read = machine_read(column.place.key)
        if read and rows.model.machines[read[0]].service and is_enum(column.type) and not column.place.path:
            choices.append([(f"{column.name} is {v}", rows.holding(level, _equals(v))) for v in column.values[:-1]])
    for choice in product(*choices):
        within = rows.possible
        for _, holding in choice:
            within = table.diagrams.both(within, holding)
        yield Setting(tuple(words for words, _ in choice), within)


def _equals(wanted: str) -> Callable[[object], bool]:
    return lambda value: value == wanted


class _Debt:
    def __init__(self, table: Table, ledger: Ledger, obligation: Enforced) -> None:
        self.table, self.ledger, self.obligation = table, ledger, obligation
        self._end = table.gate.trackers[obligation.name].end
        self._position = list(table.gate.trackers).index(obligation.name)

    def report(self, starts: Tree, code: Code | None) -> bool:
        for setting in _settings(self.table):
            tree = dict(starts)
            if (stuck := self._first_stuck(tree, setting.rows)) is not None:
                self._tell(code, setting, tree, stuck)
                return True
        return False

    def _first_stuck(self, tree: Tree, within: Node) -> States | None:
        sources = defaultdict[States, list[States]](list)
        for states in self.table.search(tree, within):
            for after in self.table.moves(states, within, frozenset()):
                sources[after].append(states)
        queue = list(filter(self._is_settled, tree))
        hopeful = set(queue)
        for states in queue:
            queue += [before for before in sources[states] if before not in hopeful]
            hopeful.update(sources[states])
        return next((states for states in tree if states not in hopeful), None)

    def _is_settled(self, states: States) -> bool:
        return states[self._position] in self._end

    def _conflict(self, stuck: States, within: Node) -> list[str]:
        """The tracker, and each obligation without which it could settle."""
        dropped = frozenset[str]()
        names = [each.name for each in self.table.gate.enforced]
        for name in (name for name in names if name != self.obligation.name):
            if not any(map(self._is_settled, self.table.search({stuck: None}, within, dropped | {name}))):
                dropped |= {name}
        return [name for name in names if name not in dropped]

    def _tell(self, code: Code | None, setting: Setting, tree: Tree, stuck: States) -> None:
        name, table, conflict = self.obligation.name, self.table, self._conflict(stuck, setting.rows)
        state, ends = stuck[self._position], listed(self._end, "or")
        where = f" {'while' if code else 'if it then comes about that'} {' and '.join(setting.values)}"
        message = f"`{name}` can be left in `{state}`, from which no proposal that passes leads to {ends}"
        message += where if setting.values else ""
        if len(conflict) > 1:
            message += f"; these obligations conflict: {listed(conflict)}"
            hint = "let one of them pass the proposal that settles the debt, or deny the one that incurs it"
        else:
            message += f"; no other obligation is in conflict with `{name}`"
            hint = f"give it a way out of `{state}` that it does not deny itself, or list that state under `end`"
        witness = self.ledger.witness(name, table.named(table.initial), table.path(tree, stuck), of_proposals=True)
        self.ledger.add(code, name, self.obligation.node, message, witness, subject=name, hint=hint)
