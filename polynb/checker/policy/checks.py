"""Runs each check of one scope's policies, within the allowances, and gives their report."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from polynb.checker.budget import PROGRESS_SECONDS, STOPS, Stopped
from polynb.checker.ledger import Ledger
from polynb.checker.options import Progress
from polynb.checker.policy.agreement import Agreement
from polynb.checker.policy.claims import Claims
from polynb.checker.policy.columns import Uses
from polynb.checker.policy.diagrams import Diagrams, TooMuchWork
from polynb.checker.policy.origins import check_origins
from polynb.checker.policy.regions import check_regions, warn_of_idle_gates
from polynb.checker.policy.rows import Rows
from polynb.checker.policy.shown import shown_rows
from polynb.checker.policy.slips import unheeded_proposals, warn_of_lacked_facts
from polynb.checker.policy.table import States, Table, Tree
from polynb.checker.policy.trackers import check_trackers
from polynb.checker.refinement import Mismatch, require_same
from polynb.checker.report import Arrival, PolicyReport, Stage, verdict_of
from polynb.checker.wording import plural
from polynb.compiler.arguments import listed
from polynb.diagnostics import Code, Verdict
from polynb.model.gate import Gate
from polynb.model.modules import Model
from polynb.model.plans import TooLarge
from polynb.model.policies import Bundle, NeverAllow, Obligation, Rule, Term, facts_read, machine_read, named_kinds
from polynb.model.proposals import proposals
from polynb.reference.policy import Policy
from polynb.syntax import tree

# A few seconds of work. It is counted and not timed, so that the same source always gives the same report.
MOST_STEPS = 5_000_000


class ScopeCheck:
    """The `ledger` is named for the scope, and is left with the diagnostics."""

    def __init__(self, model: Model, bundle: Bundle, ledger: Ledger, trees: Sequence[tree.Module]) -> None:
        self.model, self.bundle, self.ledger, self._trees = model, bundle, ledger, trees
        self.gate, self.proposals = Gate(bundle), proposals(model, bundle.scope)
        self._options = ledger.budget.options
        self._began = self._shown_at = time.monotonic()
        self._reachable: list[States] = []
        self._left = "no row was judged"
        rules = [each for each in bundle.obligations if isinstance(each.body, Rule) and each.body.on_unknown == "skip"]
        self._report = PolicyReport(
            bundle.scope,
            tuple(policy.name for policy in bundle.policies),
            Verdict.INCONCLUSIVE,
            stages=(),
            facts=(),
            rows=0,
            tracker_states=0,
            compared=0,
            complete=False,
            tally={},
            gated=bundle.gated,
            skips=tuple(each.name for each in rules),
            unenforced=tuple(each.name for policy in bundle.policies for each in policy.recalled),
        )

    def run(self, arrivals: Sequence[Arrival]) -> PolicyReport:
        ledger = self.ledger
        with ledger.stage("policy", "the decision table"):
            try:
                theirs = Policy(self._trees, self.bundle.scope)
                self._check_text(theirs)
                self._check_table(theirs, arrivals)
            except Mismatch as error:
                ledger.disagreed(error)
            except TooLarge as error:
                self._stop(f"because {error}", "split the scope, or read fewer and smaller facts")
            except TooMuchWork:
                self._stop("because it is too large", "read fewer facts, or allow it more time with --timeout")
            except STOPS as error:
                self._stop(ledger.budget.why(error), None)
        stages = [Stage("policy", "ran", verdict_of([*ledger.entries, *ledger.stops]))]
        if ledger.stops and not self._report.compared:
            stages.append(Stage("reference", "not-run", reason="the table was not finished"))
        else:
            agreed = not ledger.failed(Code.LOWERING_MISMATCH, None)
            stages.append(Stage("reference", "ran", Verdict.CLEAN if agreed else Verdict.REFUSED))
        return replace(self._report, verdict=ledger.report().verdict, stages=(*stages,), remarks=(*ledger.remarks,))

    def _stop(self, why: str, hint: str | None) -> None:
        self.ledger.stopped("the decision table", why, f"; {self._left}", hint)

    def _tick(self, diagrams: Diagrams) -> None:
        budget, now = self.ledger.budget, time.monotonic()
        if budget.spent:
            raise Stopped(budget.spent)
        if budget.beside:
            budget.beside.tick()
        if diagrams.used_bytes > budget.max_bytes:
            raise MemoryError
        if self._options.progress and now - self._shown_at > PROGRESS_SECONDS:
            self._shown_at, counts = now, (len(self._reachable), 0, 0, diagrams.used_bytes)
            budget.show(Progress(self.bundle.scope, "judging its policies", *counts, now - self._began))

    def _check_text(self, theirs: Policy) -> None:
        """What needs no table."""
        bundle, ledger = self.bundle, self.ledger
        paths = check_regions(bundle, self.proposals, ledger)
        require_same("the kinds that are gated", sorted(bundle.gated), sorted(theirs.gated))
        require_same("the paths to the outside", paths, theirs.regions())
        if policy := next((each for each in bundle.policies if each.requires_attribution), None):
            check_origins(self.model, self.proposals, ledger, policy.node)
        for obligation in bundle.obligations:
            if kind := next((kind for kind in named_kinds(obligation) if kind.startswith("outcome.")), None):
                message = f"`{kind}` is the record of an adjudication, which never crosses the gate"
                hint = "limit it in the machine, with a `require` or a path property"
                name = obligation.name
                ledger.add(Code.NOT_FULLY_MEDIATED, name, obligation.node, message, subject=name, hint=hint)
        seen = {each.machine.qualified for each in self.proposals}
        for entry in (*bundle.obligations, *bundle.nevers):
            for name, _ in filter(None, map(machine_read, facts_read(entry))):
                if name not in seen and not self.model.machines[name].service:
                    seen.add(name)
                    message = f"`{entry.name}` reads `{name}`, which is no service and proposes nothing in this scope"
                    hint = f"the gate never sees its state; write `service machine {name.rpartition('.')[2]}`"
                    hint += ", or read the machine that makes the proposal"
                    ledger.add(Code.UNKNOWABLE_MACHINE_READ, name, entry.node, message, subject=name, hint=hint)

    def _check_table(self, theirs: Policy, arrivals: Sequence[Arrival]) -> None:
        if self.ledger.budget.spent:
            raise Stopped(self.ledger.budget.spent)
        conditions = [condition for each in self.gate.enforced for condition in each.body.conditions]
        conditions += [never.condition for never in self.bundle.nevers]
        rows = Rows(self.model, self.bundle, conditions, self.proposals, self._tick)
        self._note(facts=(*rows.fixed, *(column.name for column in rows.columns.values())))
        self._note(rows=rows.diagrams.count(rows.possible))
        self._left = f"none of its {plural(self._report.rows, 'row')} was judged"
        self._allow_work(rows.diagrams)
        table = Table(self.gate, rows)
        claims = Claims(table, self.bundle, self.ledger, dict(self._written()))
        reachable = self._judge(table, claims)
        self._left = "each row was judged, but not whether trackers can end, or conditions are ever true"
        self._check_entries(table, claims, reachable)
        claims.warn_of_denied_classes(arrivals, reachable)
        self._warn_of_slips(table, reachable)
        self._left = "each row was judged, but not compared with the reference"
        if self.ledger.budget.is_ahead:
            return
        self._compare(Agreement(table, theirs), claims)
        self._left = "each check was made, but no row is shown"
        rows.diagrams.steps_left = float("inf")
        self._note(complete=True)
        self._note(shown=tuple(shown_rows(table, self._reachable, claims.broken.values())))

    def _note(self, **fields: object) -> None:
        self._report = replace(self._report, **fields)

    def _allow_work(self, diagrams: Diagrams, *, unbounded: bool = False) -> None:
        diagrams.steps_left = float("inf") if unbounded or self._options.timeout_seconds else MOST_STEPS

    def _written(self) -> Iterator[tuple[str, tree.Expr]]:
        home = next(each for each in self._trees if each.name.text == self.ledger.module.name)
        nodes = {span: node for node, span in self.ledger.spans.items()}
        for entry in tree.walk(home):
            if isinstance(entry, tree.NeverAllow):
                yield nodes[entry.span], entry.condition
            elif isinstance(entry, tree.Obligation) and isinstance(entry.body, tree.Rule) and entry.body.when:
                yield nodes[entry.span], entry.body.when

    def _judge(self, table: Table, claims: Claims) -> Tree:
        diagrams, possible = table.diagrams, table.rows.possible
        reachable: Tree = {table.initial: None}
        tally = Counter(dict.fromkeys(("allow", "escalate", "deny"), 0))
        for states in table.search(reachable, possible):
            if len(self._reachable) == self._options.max_states:
                raise Stopped("at its limit of states (--max-states)")
            claims.judge(reachable, states)
            verdicts = diagrams.map(lambda stance: stance.verdict, table.stances(states))
            tally.update({word: diagrams.count(diagrams.where(word.__eq__, verdicts, possible)) for word in tally})
            self._reachable.append(states)
            self._note(tally=dict(tally), tracker_states=len(self._reachable))
            judged = plural(len(self._reachable), "combination")
            self._left = f"its rows were judged in {judged} of tracker states, and in none of the rest"
        return reachable

    def _check_entries(self, table: Table, claims: Claims, reachable: Tree) -> None:
        """Where only a sample of a fact's values is in the table, nothing follows from a row that is missing."""
        bundle, ledger = self.bundle, self.ledger
        entries: list[Obligation | NeverAllow] = [*bundle.obligations, *bundle.nevers]
        for entry in entries:
            free = Uses(_conditions(entry)).free
            if sampled := [c.name for c in table.rows.columns.values() if c.sampled and c.place in free]:
                self._note(runtime_only=(*self._report.runtime_only, entry.name))
                why = f"only some values of {listed(sampled)} were tried; compare it with constants alone"
                ledger.skip(f"the check of {entry.name}", why, entry.node)
            elif isinstance(entry, NeverAllow):
                claims.note_vacuous(entry)
            elif not ledger.failed(Code.NOT_FULLY_MEDIATED, entry.name):
                claims.warn_if_idle(entry)
        if not any(each.name in self._report.runtime_only for each in bundle.obligations):
            check_trackers(table, ledger, reachable)
        elif self.gate.trackers:
            ledger.skip("whether each tracker can end", "an obligation is runtime-only")

    def _warn_of_slips(self, table: Table, reachable: Tree) -> None:
        """It has an allowance of its own, so that a warning never costs a verdict."""
        self._allow_work(table.diagrams)
        try:
            for obligation in table.gate.enforced:
                warn_of_lacked_facts(table, obligation, self.ledger)
            if not self._report.runtime_only:
                warn_of_idle_gates(self.bundle, unheeded_proposals(table, reachable), self.ledger)
        except TooMuchWork:
            scope = self.bundle.scope
            self.ledger.remarks.append(f"the table of {scope} is too large to tell if a rule always or never acts")

    def _compare(self, agreement: Agreement, claims: Claims) -> None:
        diagrams, remarks, scope = agreement.diagrams, self.ledger.remarks, self.bundle.scope
        diagrams.steps_left = float("inf")
        sampled = agreement.compare_rulings(self._reachable)
        self._allow_work(diagrams, unbounded=self._options.reference == "full")
        try:
            agreement.compare_every_row(self._reachable, claims.truths)
        except TooMuchWork:
            self._note(compared=sampled)
            remarks.append(
                f"reference: compared {plural(sampled, 'row')} of the table of {scope}; --reference full compares all"
            )
            return
        self._note(compared=self._report.rows)
        if long := [each.name for each in agreement.table.rows.columns.values() if max(each.weights) > 1]:
            remarks.append(f"reference: {', '.join(long)} was compared at both ends of each stretch between constants")


def _conditions(entry: Obligation | NeverAllow) -> Sequence[Term]:
    return entry.body.conditions if isinstance(entry, Obligation) else [entry.condition]
