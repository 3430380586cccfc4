"""What the table says of each `never` and each rule, and of the classes that reach decisions."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from polynb.checker.ledger import Ledger
from polynb.checker.policy.diagrams import Node, Row
from polynb.checker.policy.regions import unused_name
from polynb.checker.policy.table import States, Table, Tree
from polynb.checker.policy.vacuity import advice_on_kind, naming, why_never_true
from polynb.checker.report import Arrival, Vacuous
from polynb.compiler.spelling import spell
from polynb.diagnostics import Code
from polynb.model.gate import Stance
from polynb.model.policies import Bundle, NeverAllow, Obligation, Rule, facts_read, named_kinds
from polynb.syntax import tree


class Claims:
    """`written` has the source of each `never`'s condition and each `when`, by node. `broken` has the rows at fault."""

    def __init__(self, table: Table, bundle: Bundle, ledger: Ledger, written: Mapping[str, tree.Expr]) -> None:
        self.table, self.bundle, self.ledger, self._written = table, bundle, ledger, written
        self.truths = {never.name: table.rows.of_term(never.condition) for never in bundle.nevers}
        self._true_in = {name: self._rows_where(truth) for name, truth in self.truths.items()}
        self.broken: dict[str, tuple[States, Row]] = {}

    def _rows_where(self, truth: Node) -> Node:
        return self.table.diagrams.where(lambda value: value is True, truth, self.table.rows.possible)

    def judge(self, tree_: Tree, states: States) -> None:
        for never in self.bundle.nevers:
            row = self.table.diagrams.first(self.table.passing(states, self._true_in[never.name]))
            if row and never.name not in self.broken:
                self.broken[never.name] = states, row
                self._tell_broken(never, tree_, states, row)

    def _tell_broken(self, never: NeverAllow, tree_: Tree, states: States, row: Row) -> None:
        table, name = self.table, never.name
        stance = table.diagrams.at(table.stances(states), row)
        if stance.verdict == "allow":
            message = "the gate allows a proposal for which this condition is true"
        else:
            message = f"`{stance.reason}` only escalates a proposal for which this is true, and a person may approve it"
        effect, kind = table.rows.proposals[row[0]].effect, table.rows.proposals[row[0]].kind
        if effect and effect.kind != kind and effect.kind in self.bundle.gated:
            message += f"; each call of a tier is judged by itself, whatever the gate says of `{effect.kind}`"
        written = self._written[never.node]
        when = spell(written)
        if effect and "proposal.kind" not in facts_read(never):
            grouped = f"({when})" if isinstance(written, tree.Or | tree.Implies) else when
            when = f'proposal.kind == "effect" && {grouped}'
        own = unused_name(self.bundle, never.name.partition(".")[0], f"deny-{never.name.partition('.')[2]}")
        hint = self._word_to_change(stance, row) or "an obligation must end in `deny` for this row, as this one does"
        hint += f':\n  obligation {own} "This is refused." rule {{\n    when {when}\n    require false else deny\n  }}'
        trace = (*table.path(tree_, states), table.step(states, row, never.condition))
        witness = self.ledger.witness(name, table.named(table.initial), trace, of_proposals=True)
        self.ledger.add(Code.NEVER_VIOLATED, name, never.node, message, witness, subject=name, hint=hint)

    def _word_to_change(self, stance: Stance, row: Row) -> str | None:
        for each, _, when in self.table.whens(row):
            if each.node == stance.node and when is True:
                return f"in `{each.name}`, change `else escalate` to `else deny`; or add this"
            if each.node == stance.node or (stance.node is None and each in self.table.skipped(row)):
                return f"end `{each.name}` with `on unknown deny`; or add this"
        return None

    def note_vacuous(self, never: NeverAllow) -> None:
        if self._true_in[never.name] == self.table.diagrams.false:
            why, advice = why_never_true(self.table.rows, never.condition, self._written[never.node])
            policy, _, name = never.name.partition(".")
            self.ledger.vacuous.append(Vacuous(policy, name, f"{why}; {advice}", self.ledger.spans[never.node]))

    def warn_if_idle(self, obligation: Obligation) -> None:
        rows, name, body = self.table.rows, obligation.name, obligation.body
        proposed = {each.kind for each in rows.proposals}
        written = self._written.get(obligation.node)
        if isinstance(body, Rule) and written and self._rows_where(rows.of_term(body.when)) == rows.diagrams.false:
            why, advice = why_never_true(rows, body.when, written)
            message = f"the `when` of this rule is never true: {why}"
        elif stranger := next((kind for kind in named_kinds(body) if kind not in proposed), None):
            message, advice = f"this scope never proposes `{stranger}`", advice_on_kind(rows, stranger)
        elif not proposed:
            message, advice = "no effect, model call or message to another scope crosses this gate", None
        else:
            return
        self.ledger.add(None, name, obligation.node, message, subject=name, hint=advice)

    def warn_of_denied_classes(self, arrivals: Iterable[Arrival], reachable: Tree) -> None:
        """Of each decision whose calls are always denied at the highest class that reaches it, but not at each."""
        rows, diagrams = self.table.rows, self.table.diagrams
        level = next((at for at, column in rows.columns.items() if column.name == "effect.taint.class"), None)
        if level is None:
            return
        rising = sorted((each for each in arrivals if each.is_decision), key=lambda each: each.rank)
        highest = {(each.machine, each.name): each for each in rising}
        for position, proposal in enumerate(rows.proposals):
            key = (proposal.machine.qualified, proposal.effect.name if proposal.effect and proposal.effect.asks else "")
            if arrival := highest.get(key):
                own = diagrams.where(position.__eq__, rows.positions, rows.possible)
                at_class = diagrams.where(arrival.audience.__eq__, rows.holding(level, str), own)
                row = diagrams.first(at_class)
                if row and self._can_pass(own, reachable) and not self._can_pass(at_class, reachable):
                    self._tell_denied(highest.pop(key), row)

    def _can_pass(self, rows: Node, reachable: Tree) -> bool:
        return any(self.table.passing(states, rows) != self.table.diagrams.false for states in reachable)

    def _tell_denied(self, arrival: Arrival, row: Row) -> None:
        table = self.table
        stance = table.diagrams.at(table.stances(table.initial), row)
        subject = f"{arrival.machine}.{arrival.name}"
        message = f"`{arrival.audience}` data reaches decision `{arrival.name}`, and the gate denies that call"
        message += f" ({stance.reason}), so it will end in `failed`"
        if arrival.witness and arrival.witness.trace:
            message += f"; it gets there by {', '.join(step.action for step in arrival.witness.trace)}"
        hint = f"keep that data from the decision, or let it pass when `{naming(table.rows.proposals[row[0]])}`"
        self.ledger.add(None, arrival.name, stance.node, message, subject=subject, hint=hint)
