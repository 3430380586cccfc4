"""Lowers properties, each with the conditions that must be met somewhere for it to say anything."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import Literal

from polynb.compiler.expressions.children import ChildExpressions
from polynb.compiler.expressions.core import Expressions
from polynb.compiler.expressions.fields import StateExpressions
from polynb.compiler.expressions.groups import GroupExpressions
from polynb.compiler.expressions.steps import StepExpressions, lower_emits
from polynb.compiler.scopes import MachineScope
from polynb.compiler.spelling import spell, spell_conjunction
from polynb.diagnostics import Code
from polynb.model.expressions import ActionIs, Argument, Expression, Logic, Not, Quantified
from polynb.model.machines import AtMost, Before, Liveness, Never, Offer, PathProperty, Premise, Property, Safety
from polynb.model.statements import Spawn
from polynb.model.walk import find
from polynb.syntax import tree


def lower_property(machine: MachineScope, written: tree.Property, spawns: Sequence[Spawn]) -> Property:
    name = written.name.text
    node = machine.report.node(f"{machine.node}/property/{name}", written)
    match written:
        case tree.Invariant():
            return lower_safety(StateExpressions(machine), "invariant", name, written.condition, node)
        case tree.StepProperty():
            return lower_safety(StepExpressions(machine, "step"), "step", name, written.condition, node)
        case tree.RejectProperty():
            return lower_safety(StepExpressions(machine, "reject"), "reject", name, written.condition, node)
        case tree.ComposeInvariant():
            return lower_safety(ChildExpressions(machine, spawns), "compose", name, written.condition, node)
        case tree.Never():
            during = _premise(StateExpressions(machine), written.condition) if written.condition else None
            return Never(name, lower_emits(machine, written.effect, written.args), node, during)
        case tree.PathProperty():
            terms = (_path_term(machine, part) for part in _conjuncts(written.condition))
            return PathProperty(name, tuple(term for term in terms if term), node)
    if not written.fairness:
        hint = "add `under fair { … }` with the actions that must eventually be taken"
        machine.report.mismatch(written.name, "a machine's `liveness` needs to say what is fair", hint)
    return lower_liveness(StateExpressions(machine), written, node, lambda one: _fair_action(machine, one))


def lower_safety(
    context: Expressions, kind: Literal["invariant", "step", "reject", "compose"], name: str, body: tree.Expr, node: str
) -> Safety:
    condition = context.condition(body)
    return Safety(kind, name, condition, node, tuple(_premises(body, condition)))


def _premise(context: Expressions, condition: tree.Expr) -> Premise:
    return Premise(context.condition(condition), spell(condition))


def _premises(written: tree.Expr, lowered: Expression, known: tuple[ActionIs, ...] = ()) -> list[Premise]:
    """Follows the written and the lowered body side by side. `known` are the action tests to the left of this part."""
    if isinstance(written, tree.Implies):
        return [_premise_of_chain(written, lowered, known)]
    if isinstance(written, tree.Quantified) and isinstance(lowered, Quantified):
        return [
            Premise(Quantified("exists", lowered.binder, lowered.group, premise.condition), premise.text)
            for premise in _premises(written.body, lowered.body)
        ]
    premises = []
    if isinstance(written, tree.And) and isinstance(lowered, Logic):
        for part, lowered_part in zip(written.operands, lowered.operands, strict=True):
            premises += _premises(part, lowered_part, known)
            known += tuple(test for test in _action_tests(lowered_part) if test not in known)
    return premises


def _action_tests(condition: Expression) -> Iterator[ActionIs]:
    if isinstance(condition, ActionIs):
        yield condition
    elif isinstance(condition, Logic) and condition.operator == "&&":
        for operand in condition.operands:
            yield from _action_tests(operand)


def _premise_of_chain(written: tree.Expr, lowered: Expression, known: Sequence[ActionIs]) -> Premise:
    """`a implies b implies c` is put to the test where `a && b`."""
    parts: list[tree.Expr] = []
    conditions: list[Expression] = []
    while isinstance(written, tree.Implies) and isinstance(lowered, Logic) and isinstance(lowered.operands[0], Not):
        parts.append(written.premise)
        conditions.append(lowered.operands[0].operand)
        written, lowered = written.conclusion, lowered.operands[1]
    # In `action == A && (p > 0 implies q)`, the premise alone would read `p` on steps that have none.
    read = {argument.action for argument in find(tuple(conditions), Argument)}
    conditions[:0] = [test for test in known if test.action in read]
    return Premise(conditions[0] if len(conditions) == 1 else Logic("&&", tuple(conditions)), spell_conjunction(parts))


def lower_liveness(
    context: Expressions, written: tree.Liveness, node: str, offer: Callable[[tree.FairOne], Offer | None]
) -> Liveness:
    fair = tuple(tuple(found for one in group.members if (found := offer(one))) for group in written.fairness)
    binders = []
    with ExitStack() as scope:
        scope.enter_context(context.block())
        for binder in written.binders:
            if isinstance(context, GroupExpressions):
                binders.append((binder.quantifier, *scope.enter_context(context.binding(binder))))
            else:
                context.bind(binder.name, context.refuse_binder(binder))
        trigger = _premise(context, written.trigger) if written.trigger else None
        goal = context.condition(written.goal)
    if len(binders) > 1:
        message = "a `liveness` can start with only one binder"
        context.report.error(Code.NOT_IN_MILESTONE, written.binders[1], message)
    return Liveness(written.name.text, goal, node, trigger, fair, binders[0] if binders else None)


def _fair_action(machine: MachineScope, one: tree.FairOne) -> Offer | None:
    if isinstance(one.target, tree.Input):
        hint = f"did you mean `{one.target.action.text}`?"
        machine.report.mismatch(one.target, "a machine lists its own actions, without an instance", hint)
        return None
    action = machine.action(one.target, machine.report)
    return Offer(action.name, each_input=one.starred) if action else None


def _conjuncts(condition: tree.Expr) -> Iterator[tree.Expr]:
    if isinstance(condition, tree.And):
        for operand in condition.operands:
            yield from _conjuncts(operand)
    else:
        yield condition


def _path_term(machine: MachineScope, part: tree.Expr) -> AtMost | Before | None:
    if (kinds := _kinds(part, "before")) and len(kinds) == 2:
        return Before(_kind(machine, kinds[0]), _kind(machine, kinds[1]))
    if (
        isinstance(part, tree.Compare)
        and part.operator in ("<", "<=")
        and len(kinds := _kinds(part.left, "count")) == 1
    ):
        sign, literal = (-1, part.right.operand) if isinstance(part.right, tree.Negate) else (1, part.right)
        if isinstance(literal, tree.Int):
            return AtMost(_kind(machine, kinds[0]), sign * literal.value - (part.operator == "<"))
    message = 'a path property joins `count("kind") <= n`, `count("kind") < n` and `before("kind", "kind")` with `&&`'
    machine.report.error(Code.NOT_PREFIX_CLOSED, part, message)
    return None


def _kinds(node: tree.Expr, function: str) -> list[tree.String]:
    if not isinstance(node, tree.Call) or node.function.text != function:
        return []
    kinds = [each.value for each in node.args if each.name is None and isinstance(each.value, tree.String)]
    return kinds if len(kinds) == len(node.args) else []


def _kind(machine: MachineScope, written: tree.String) -> str:
    kind = written.value
    by_name = {
        each.name: each.kind for each in (*machine.lowered_decisions.values(), *machine.lowered_effects.values())
    }
    kinds = [each.kind for each in machine.lowered_effects.values()]
    kinds += [f"{prefix}.{name}" for name in machine.decisions for prefix in ("decision", "outcome")]
    if kind not in kinds:
        hint = f"did you mean `{by_name[kind]}`?" if kind in by_name else machine.report.guess(kind, kinds)
        machine.report.error(
            Code.UNKNOWN_NAME, written, f'`{machine.name}` has nothing of the kind "{kind}"', hint, kind
        )
    return kind
