"""Expressions over the state of one machine."""

from collections.abc import Iterable
from itertools import chain

from polynb.compiler.arguments import listed
from polynb.compiler.expressions.core import Expressions
from polynb.compiler.expressions.typed import WRONG, Typed, declared
from polynb.compiler.scopes import MachineScope, Signature
from polynb.diagnostics import Code
from polynb.model.expressions import Argument, Read
from polynb.model.types import Type
from polynb.syntax import tree


class StateExpressions(Expressions):
    def __init__(self, machine: MachineScope) -> None:
        super().__init__(machine.module, machine.report)
        self.machine = machine

    def value(self, name: str) -> Typed | None:
        return self.locals.get(name) or self.parameter(name) or self.field(name)

    def value_names(self) -> Iterable[str]:
        return chain(self.locals, self.machine.fields)

    def parameter(self, name: str) -> Typed | None:
        return None

    def field(self, name: str, *, post: bool = False) -> Typed | None:
        field = self.machine.fields.get(name)
        return declared(Read(name, post), field.type, field.check, enforced=False) if field else None

    def read(self, name: tree.Name, *, post: bool = False) -> Typed:
        found = self.field(name.text, post=post)
        if found is None:
            self.report.unknown(name, f"`{self.machine.name}` has no field `{name.text}`", self.machine.fields)
        return found or WRONG

    def reads_through(self, node: tree.Attribute, prefix: str) -> bool:
        """Whether this is `prefix.field`, rather than a part of a value that happens to be called `prefix`."""
        if not isinstance(node.base, tree.Name) or node.base.text != prefix:
            return False
        return node.name.text in self.machine.fields or self.value(prefix) is None

    def attribute(self, node: tree.Attribute, wanted: Type | None) -> Typed:
        return self.read(node.name) if self.reads_through(node, "pre") else super().attribute(node, wanted)

    def explain_missing(self, node: tree.Name) -> bool:
        if super().explain_missing(node):
            return True
        owners = self.machine.actions_with.get(node.text)
        if owners:
            self.explain_parameter(node, owners)
        return bool(owners)

    def explain_parameter(self, node: tree.Name, owners: list[str]) -> None:
        message = f"`{node.text}` is a parameter of {listed(owners)}, and only fields can be read here"
        self.report.error(
            Code.UNKNOWN_NAME, node, message, self.report.guess(node.text, self.machine.fields), node.text
        )


class TerminalExpressions(StateExpressions):
    """`terminal` reads only the control field."""

    def __init__(self, machine: MachineScope) -> None:
        super().__init__(machine)
        self._control = next(iter(machine.fields), None)

    def lower(self, node: tree.Expr, wanted: Type | None = None) -> Typed:
        found = super().lower(node, wanted)
        if isinstance(found.expression, Read) and found.expression.field != self._control:
            field = found.expression.field
            message = f"`terminal` can only read the first field, `{self._control}`, but this reads `{field}`"
            hint = f"declare `{field}` first, or record the end in `{self._control}`"
            self.report.error(Code.TERMINAL_NOT_ON_CONTROL_FIELD, node, message, hint, field)
        return found


def read_parameter(action: Signature, name: str) -> Typed | None:
    parameter = action.parameter(name)
    if parameter is None:
        return None
    strict = parameter.check is not None and parameter.check.strict
    return declared(Argument(action.name, name), parameter.type, parameter.check, enforced=strict)
