"""Says why a condition is true in no row, and what to write in its place."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from itertools import permutations
from typing import NamedTuple

from polynb.checker.policy.diagrams import Node
from polynb.checker.policy.rows import Rows
from polynb.compiler.arguments import listed
from polynb.compiler.spelling import spell
from polynb.model.gate import UNKNOWN
from polynb.model.policies import Operation, Term, decision_read, facts_read, machine_read, named_kinds
from polynb.model.proposals import Proposal, proposals, scopes_of_machines
from polynb.syntax import tree

_CARRIERS = {
    "effect.taint.": "an effect or decision with a `Content` or `Items` parameter, in a program with an `audience`",
    "effect.items.": "an effect or decision with an `Items` parameter",
    "effect.credential.": "an effect with `uses`",
    "effect.route.": "the call of a route",
    "effect.budget.": "a priced model call",
    "effect.channel.": "the send of a channel",
    "effect.": "an effect or a model call",
    "send.": "a message to another scope",
}


class Excuse(NamedTuple):
    why: str
    advice: str


class _Part(NamedTuple):
    text: str
    term: Term
    truth: Node
    holds: Node


def why_never_true(rows: Rows, condition: Term, written: tree.Expr) -> Excuse:
    if not rows.proposals:
        why = "no effect, model call or message to another scope crosses this gate"
        return Excuse(why, "a policy judges only those; to limit what a machine does, give the machine an `invariant`")
    parts = _contradiction(rows, _parts(rows, condition, written))
    kinds = list(dict.fromkeys(each.kind for each in rows.proposals))
    for part in parts:
        if strangers := [kind for kind in named_kinds(part.term) if kind not in kinds]:
            return Excuse(f"this scope never proposes `{strangers[0]}`", advice_on_kind(rows, strangers[0]))
    for part in reversed(parts):
        others = _together(rows, [other for other in parts if other is not part])
        makers = [rows.proposals[at] for at in rows.diagrams.first_rows(rows.positions, others)]
        lacked = [key for key in facts_read(part.term) if all(rows.carries(each, key) is False for each in makers)]
        if lacked and UNKNOWN in rows.diagrams.first_rows(part.truth, others):
            return lacking(lacked[0], makers)
    if excuse := _fixed_by_kind(rows, parts):
        return excuse
    texts = [part.text for part in parts]
    if len(parts) > 1:
        why = f"{listed(texts)} are never {'both' if len(parts) == 2 else 'all'} true"
        return Excuse(why, "drop one of them, or join them with `||` if either is meant")
    read = facts_read(parts[0].term)
    if not read:
        return Excuse(f"`{texts[0]}` is always false", f"name the proposal, as in `{naming(rows.proposals[0])}`")
    advice = "compare with a value that the fact can take"
    if read[0] in rows.fixed:
        words = _values(read[0], rows.proposals)
        advice += f": in this scope `{read[0]}` has {_some(words)}" if words else ""
    return Excuse(f"`{texts[0]}` holds for no proposal of this scope, whatever its facts", advice)


def _fixed_by_kind(rows: Rows, parts: list[_Part]) -> Excuse | None:
    """If one part names kinds, and the other asks of them what their declarations rule out."""
    for named, other in permutations(parts, 2) if len(parts) == 2 else ():
        key, *more = facts_read(other.term) or [""]
        makers = [rows.proposals[at] for at in rows.diagrams.first_rows(rows.positions, _together(rows, [named]))]
        if any(named_kinds(named.term)) and not more and key != "effect.kind" and key in rows.fixed:
            why = f"`{other.text}` is never true of {_some([each.kind for each in makers])}"
            values = _values(key, makers)
            why += (
                f", whose `{key}` {'has' if key == 'effect.labels' else 'is'} {_some(values) if values else 'nothing'}"
            )
            return Excuse(why, "drop that test, name another kind, or change the declaration")
    return None


def _values(key: str, makers: Sequence[Proposal]) -> list[str]:
    values = [each.facts.get(key, []) for each in makers]
    return [word for value in values for word in (value if isinstance(value, list) else [value])]


def naming(proposal: Proposal) -> str:
    key = "effect.kind" if proposal.effect else "send.to"
    return f'{key} == "{proposal.facts[key]}"'


def advice_on_kind(rows: Rows, kind: str) -> str:
    """For a kind that the scope never proposes."""
    for proposal in rows.proposals:
        if proposal.effect and proposal.effect.kind == kind:
            return f"that decision is routed, so write `{naming(proposal)}`"
    for scope in dict.fromkeys(scope for its in scopes_of_machines(rows.model).values() for scope in its):
        if any(each.effect and kind in (each.kind, each.effect.kind) for each in proposals(rows.model, scope)):
            return f'move this to a policy with `scope "{scope}"`'
    return f"name a kind that it does propose: {_some([each.kind for each in rows.proposals])}"


def _parts(rows: Rows, condition: Term, written: tree.Expr) -> list[_Part]:
    if isinstance(written, tree.And) and isinstance(condition, Operation):
        pairs = zip(condition.operands, written.operands, strict=True)
        return [part for term, operand in pairs for part in _parts(rows, term, operand)]
    truth = rows.of_term(condition)
    return [_Part(spell(written), condition, truth, rows.diagrams.map(lambda value: value is True, truth))]


def _together(rows: Rows, parts: list[_Part]) -> Node:
    return reduce(rows.diagrams.both, (part.holds for part in parts), rows.possible)


def _contradiction(rows: Rows, parts: list[_Part]) -> list[_Part]:
    """Some of the parts that cannot hold together, with none to spare."""
    for part in list(parts):
        fewer = [other for other in parts if other is not part]
        if _together(rows, fewer) == rows.diagrams.false:
            parts = fewer
    return parts


def lacking(key: str, makers: list[Proposal]) -> Excuse:
    why = f"`{key}` is always unknown for {_some([each.kind for each in makers])}"
    owners = _some([each.machine.qualified for each in makers])
    if read := machine_read(key):
        why += f", since `{read[0]}` does not propose that and is no service"
        return Excuse(why, f"read a field of {owners}, or write `service machine {read[0].rpartition('.')[2]}`")
    if read := decision_read(key):
        why += f", since only the machine that decides `{read[0]}` has its answer"
        return Excuse(why, f"keep the answer in a field of {owners}, and read that")
    carrier = next(words for prefix, words in _CARRIERS.items() if key.startswith(prefix))
    return Excuse(f"{why}, since only {carrier} has it", f"name such a proposal, or write `unknown({key})`")


def _some(names: list[str]) -> str:
    return listed(list(dict.fromkeys(names)), "or")
