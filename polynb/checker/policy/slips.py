"""Rules that are well formed, but that stop every proposal of a kind by accident, or none."""

from __future__ import annotations

from collections.abc import Iterable

from polynb.checker.ledger import Ledger
from polynb.checker.policy.diagrams import Node
from polynb.checker.policy.table import States, Table
from polynb.checker.policy.vacuity import lacking
from polynb.diagnostics import Code
from polynb.model.gate import UNKNOWN, Enforced, Voice
from polynb.model.policies import Rule, Term, facts_read, is_taken, machine_read
from polynb.model.proposals import Proposal

_VERBS = {"deny": "denies", "escalate": "escalates"}


def warn_of_lacked_facts(table: Table, obligation: Enforced, ledger: Ledger) -> None:
    rule, rows = obligation.body, table.rows
    if not isinstance(rule, Rule):
        return
    when, require = table.truths(obligation)
    applies = table.diagrams.where(lambda truth: truth is True, when, rows.possible)
    for term, truths, within, word in (
        (rule.conditions[1], require, applies, rule.otherwise),
        (rule.when, when, rows.possible, rule.on_unknown),
    ):
        if word in _VERBS and (found := _always_lacking(table, term, truths, within)):
            if (read := machine_read(found[0])) and ledger.failed(Code.UNKNOWABLE_MACHINE_READ, read[0]):
                return
            why, advice = lacking(*found)
            if found[1][0].effect is None and found[0].startswith("effect."):
                advice = 'start its `when` with `proposal.kind == "effect"`'
            message = f"{why}, so this rule {_VERBS[word]} each one" + " that it applies to" * (within != rows.possible)
            ledger.add(None, obligation.name, obligation.node, message, subject=obligation.name, hint=advice)
            return


def _always_lacking(table: Table, term: Term, truths: Node, within: Node) -> tuple[str, list[Proposal]] | None:
    """A fact, and the proposals that never have it, and for which `term` is unknown in each row of `within`."""
    rows, diagrams = table.rows, table.diagrams
    keys = [key for key in facts_read(term) if not is_taken(key)]
    if not any(rows.carries(each, key) is False for key in keys for each in rows.proposals):
        return None
    known = diagrams.first_rows(rows.positions, diagrams.where(lambda truth: truth is not UNKNOWN, truths, within))
    stuck = [rows.proposals[at] for at in diagrams.first_rows(rows.positions, within) if at not in known]
    for key in keys:
        if makers := [each for each in stuck if rows.carries(each, key) is False]:
            return key, makers
    return None


def unheeded_proposals(table: Table, reachable: Iterable[States]) -> list[Proposal]:
    """Those that no obligation ever denies, escalates or warns on, and that move no tracker."""
    rows, diagrams = table.rows, table.diagrams
    voices = {
        (heard.voice, table.named(states).get(each.name))
        for states in reachable
        for each, heard in table.voices(states)
    }
    heeded: set[int] = set()
    for voice, state in sorted(voices, key=lambda pair: pair[0]):
        acting = diagrams.where(Voice(target=state).__ne__, voice, rows.possible)
        heeded.update(diagrams.first_rows(rows.positions, acting))
    kinds = {rows.proposals[at].kind for at in heeded}
    return [each for each in rows.proposals if each.effect and kinds.isdisjoint((each.kind, each.effect.kind))]
