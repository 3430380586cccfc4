"""Expressions over one step: those of guards, step properties and reject properties."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Literal

from polynb.compiler.arguments import listed, pair_arguments
from polynb.compiler.expressions.constants import constant
from polynb.compiler.expressions.constructors import as_dotted
from polynb.compiler.expressions.fields import StateExpressions, read_parameter
from polynb.compiler.expressions.typed import WRONG, Typed, boolean
from polynb.compiler.reasons import RESERVED_REASONS
from polynb.compiler.scopes import MachineScope, Signature
from polynb.compiler.spelling import quote
from polynb.compiler.types import INVALID
from polynb.model.expressions import ActionIs, Constant, Emits, Expression, Logic, Not, Rejected
from polynb.model.types import Int, Range, Type
from polynb.syntax import tree


class StepExpressions(StateExpressions):
    def __init__(self, machine: MachineScope, place: Literal["guard", "step", "reject"]) -> None:
        super().__init__(machine)
        self.place = place
        # The actions that the step is known to be. None is one whose name was mistyped.
        self.known: list[Signature | None] = []

    def parameter(self, name: str) -> Typed | None:
        for action in reversed(self.known):
            if action is None:
                return WRONG if name in self.machine.actions_with else None
            if found := read_parameter(action, name):
                return found
        return None

    def value_names(self) -> Iterable[str]:
        parameters = (parameter.name for action in self.known if action for parameter in action.parameters)
        return chain(super().value_names(), parameters, ["action"])

    def explain_parameter(self, node: tree.Name, owners: list[str]) -> None:
        message = f"`{node.text}` is a parameter of {listed(owners)}, and the action is not known here"
        self.report.mismatch(node, message, f"test it first: `action == {owners[0]} && …` or `… implies …`")

    @contextmanager
    def assumptions(self) -> Iterator[None]:
        outer = len(self.known)
        yield
        del self.known[outer:]

    def assume(self, node: tree.Expr, lowered: Expression, truth: bool) -> None:
        if truth and isinstance(node, tree.And) and isinstance(lowered, Logic):
            for operand, lowered_operand in zip(node.operands, lowered.operands, strict=True):
                self.assume(operand, lowered_operand, truth)
        elif truth and isinstance(node, tree.Compare) and node.operator == "==" and isinstance(lowered, ActionIs):
            self.known.append(self.machine.actions.get(lowered.action))

    def compare(self, node: tree.Compare) -> Typed:
        for subject, other in ((node.left, node.right), (node.right, node.left)):
            if node.operator in ("==", "!=") and self._tests_action(subject, [other]):
                test = self._action_among([other])
                return boolean(test if node.operator == "==" else Not(test))
        return super().compare(node)

    def one_of(self, node: tree.In) -> Typed:
        if self._tests_action(node.value, node.options):
            return boolean(self._action_among(node.options))
        return super().one_of(node)

    def is_(self, node: tree.Is) -> Typed:
        names = [tree.Name(path.text, span=path.span) for path in node.constructors]
        return boolean(self._action_among(names)) if self._tests_action(node.value, names) else super().is_(node)

    def _tests_action(self, subject: tree.Expr, others: Sequence[tree.Expr]) -> bool:
        if not isinstance(subject, tree.Name) or subject.text != "action":
            return False
        named = all(isinstance(other, tree.Name) and other.text in self.machine.actions for other in others)
        return named or self.value("action") is None

    def _action_among(self, nodes: Sequence[tree.Expr]) -> Expression:
        tests = []
        for node in nodes:
            if isinstance(node, tree.Name):
                self.machine.action(node, self.report)
            else:
                self.report.mismatch(node, f"`action` can only be compared with an action's name, not {quote(node)}")
            tests.append(ActionIs(node.text if isinstance(node, tree.Name) else ""))
        return tests[0] if len(tests) == 1 else Logic("||", tuple(tests))

    def explain_missing(self, node: tree.Name) -> bool:
        if node.text != "action":
            return super().explain_missing(node)
        self.report.mismatch(node, "`action` can only be compared with an action's name")
        return True

    def attribute(self, node: tree.Attribute, wanted: Type | None) -> Typed:
        if self.place == "step" and self.reads_through(node, "post"):
            return self.read(node.name, post=True)
        return super().attribute(node, wanted)

    def instead_of_primed(self, field: str) -> str:
        return f"did you mean `post.{field}`?" if self.place == "step" else super().instead_of_primed(field)

    def call(self, node: tree.Call) -> Typed:
        first = node.args[0].value if node.args and node.args[0].name is None else None
        if node.function.text == "emits" and self.place == "step":
            effect = as_dotted(first) if first else None
            if effect is None:
                return self.refuse(node, "`emits` starts with the name of an effect, as in `emits(pay, amount: 1)`")
            return boolean(lower_emits(self.machine, effect, node.args[1:]))
        if node.function.text == "rejected" and self.place == "reject":
            if not isinstance(first, tree.String) or len(node.args) > 1:
                return self.refuse(node, '`rejected` takes one reason, as in `rejected("busy")`')
            if first.value not in self.machine.reasons | RESERVED_REASONS:
                hint = self.report.guess(first.value, self.machine.reasons)
                self.report.warning(first, f'`{self.machine.name}` never rejects with "{first.value}"', hint)
            return boolean(Rejected(first.value))
        return super().call(node)


def lower_emits(machine: MachineScope, name: tree.Dotted, arguments: Sequence[tree.Argument]) -> Emits:
    """`emits(name, …)`, or the `emit name(…)` of a `never`."""
    report = machine.report
    effect = machine.effects.get(name.text)
    if effect is None:
        by_kind = [each.name for each in machine.lowered_effects.values() if each.kind == name.text]
        hint = f"did you mean `{by_kind[0]}`?" if by_kind else None
        if any(channel.name.text == name.parts[0].text for channel in machine.module.declared(tree.Channel)):
            hint = "a message to a channel is not an effect, so a property cannot name it"
        report.unknown(name, f"`{machine.name}` has no effect `{name.text}`", () if hint else machine.effects, hint)
        return Emits(name.text)
    kind = machine.lowered_effects[effect.name].kind
    twins = [each.name for each in machine.lowered_effects.values() if each.kind == kind and each.name != effect.name]
    if twins:
        message = f'`{effect.name}` shares the kind "{kind}" with {listed(twins)}, so a property cannot name it'
        report.mismatch(name, message)
    variables = {*machine.fields, *machine.actions_with}
    given = pair_arguments(effect, arguments, name, report, partial=True)
    payload = []
    for parameter in effect.parameters:
        if parameter.name in given:
            # A step may carry an integer past the parameter's range, so a property may ask about one.
            type_ = Int() if isinstance(parameter.type, Range) else parameter.type
            value = constant(machine.module, given[parameter.name], type_, report, variables)
            if isinstance(type_, Int) and value.type is not INVALID:
                value = Constant(value.value, Range(value.value, value.value))
            payload.append((parameter.name, value))
    return Emits(effect.name, tuple(payload))
