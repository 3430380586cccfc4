"""What compose invariants and configurations share: members of groups, binders and aggregates."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Literal

from msgspec import Struct

from polynb.compiler.arguments import listed
from polynb.compiler.expressions.arithmetic import fits_53_bits
from polynb.compiler.expressions.comparisons import test_constructors
from polynb.compiler.expressions.core import Expressions
from polynb.compiler.expressions.literals import within_range
from polynb.compiler.expressions.typed import WRONG, Typed, boolean, declared
from polynb.compiler.scopes import MachineScope
from polynb.compiler.types import INVALID, constructor_of
from polynb.diagnostics import Code
from polynb.model.expressions import Local, Member, MemberRead, Quantified
from polynb.model.types import Int, Range, Type, Union
from polynb.syntax import tree

_AGGREGATES: dict[str, Literal["forall", "exists", "count", "sum"]] = {
    "all": "forall",
    "any": "exists",
    "count": "count",
    "sum": "sum",
}


class Group(Struct, frozen=True):
    """Instances or children under one name. A single one has no `indices`; `machine` is None after an error."""

    name: str
    machine: MachineScope | None
    indices: Range | None = None


class Selected(Struct, frozen=True):
    member: Member
    machine: MachineScope | None


NOBODY = Selected(Member(""), None)


class _Aggregate(Struct):
    binder: str
    group: Group | None = None


class GroupExpressions(Expressions):
    aggregate: _Aggregate | None = None

    @abstractmethod
    def group(self, name: str) -> Group | None: ...

    @abstractmethod
    def report_unknown_group(self, name: tree.Name | tree.Dotted) -> None: ...

    @abstractmethod
    def selection(self, node: tree.Expr) -> Selected | None:
        """The member that `node` names, or None if it is some other kind of expression."""

    def select(self, group: Group, index: tree.Expr | tree.Star | None, at: tree.Expr) -> Selected:
        if group.machine is None:
            if isinstance(index, tree.Star) and self.aggregate:
                self.aggregate.group = self.aggregate.group or group
            return NOBODY
        if group.indices is None:
            if index is not None:
                self.report.mismatch(at, f"there is only one `{group.name}`, so it takes no index")
                return NOBODY
            return Selected(Member(group.name), group.machine)
        if index is None:
            hint = f"name one, as in `{group.name}[{group.indices.low}]`, or range over them with `forall`"
            self.report.mismatch(at, f"`{group.name}` is a group, and needs an index", hint)
            return NOBODY
        if isinstance(index, tree.Star):
            return self._each(group, at)
        return self.member_at(group, group.indices, index)

    def member_at(self, group: Group, indices: Range, index: tree.Expr) -> Selected:
        found = self.number(index, "an index")
        found = within_range(self, index, found, indices, f"the members of `{group.name}` are")
        return NOBODY if found.type is INVALID else Selected(Member(group.name, found.expression), group.machine)

    def _each(self, group: Group, at: tree.Expr) -> Selected:
        if self.aggregate is None:
            message = f"`{group.name}[*]` can only stand inside `count`, `sum`, `all` or `any`"
            self.report.error(Code.UNQUANTIFIED_GROUP, at, message, f"or write `forall i in {group.name}:`", group.name)
            return NOBODY
        ranged = self.aggregate.group = self.aggregate.group or group
        if ranged.name != group.name and ranged.machine is not None:
            self.report.mismatch(at, f"an aggregate ranges over one group, and this one already has `{ranged.name}[*]`")
            return NOBODY
        return Selected(Member(group.name, Local(self.aggregate.binder)), group.machine)

    def read_member(self, selected: Selected, field: tree.Name, at: tree.Expr) -> Typed:
        machine = selected.machine
        if machine is None:
            return WRONG
        found = machine.fields.get(field.text)
        if found is None:
            self.report.unknown(field, f"`{machine.name}` has no field `{field.text}`", machine.fields)
            return WRONG
        return declared(MemberRead(selected.member, field.text), found.type, found.check, enforced=False)

    def attribute(self, node: tree.Attribute, wanted: Type | None) -> Typed:
        selected = self.selection(node.base)
        return self.read_member(selected, node.name, node) if selected else super().attribute(node, wanted)

    def is_(self, node: tree.Is) -> Typed:
        selected = self.selection(node.value)
        if selected is None:
            return super().is_(node)
        field = self.field_tested(selected.machine, node) if selected.machine else None
        return test_constructors(self, node, self.read_member(selected, field, node.value)) if field else WRONG

    def field_tested(self, machine: MachineScope, node: tree.Is) -> tree.Name | None:
        """The one field whose type has the constructors of `x is A | B`."""
        fields = [
            name
            for name, field in machine.fields.items()
            if all(self._has(field.type, path) for path in node.constructors)
        ]
        if len(fields) == 1:
            return tree.Name(fields[0], span=node.value.span)
        if fields or not any(field.type is INVALID for field in machine.fields.values()):
            tested = listed([path.text for path in node.constructors])
            if fields:
                message = f"{tested} could test any of {listed(fields)} in `{machine.name}`"
                hint: str | None = f"name the field, as in `.{fields[0]} is …`"
            else:
                message = f"no field of `{machine.name}` has a type with {tested}"
                hint = self._guess_constructor(machine, node)
            self.report.error(Code.AMBIGUOUS_CONSTRUCTOR, node, message, hint)
        return None

    def _has(self, type_: Type, path: tree.Dotted) -> bool:
        qualifier, _, name = path.text.rpartition(".")
        return bool(constructor_of(type_, name)) and qualifier in ("", self.module.spell(type_), *_full_name(type_))

    def _guess_constructor(self, machine: MachineScope, node: tree.Is) -> str | None:
        names = [
            name for field in machine.fields.values() if isinstance(field.type, Union) for name in field.type.names
        ]
        unknown = [path.parts[-1].text for path in node.constructors if path.parts[-1].text not in names]
        return self.report.guess(unknown[0], names) if unknown else None

    @contextmanager
    def binding(self, binder: tree.Binder) -> Iterator[tuple[str, str]]:
        """Brings the binder into scope, and gives its name in the model and its group."""
        group = self.group(binder.domain.text)
        if group is None:
            self.report_unknown_group(binder.domain)
        elif group.indices is None and group.machine is not None:
            self.report.mismatch(binder.domain, f"there is only one `{group.name}`, so nothing can range over it")
        name = self.fresh(binder.name.text)
        with self.block():
            self.bind(binder.name, Typed(Local(name), group.indices) if group and group.indices else WRONG)
            yield name, binder.domain.text

    def quantified(self, node: tree.Quantified) -> Typed:
        with self.binding(node.binder) as (name, group):
            return boolean(Quantified(node.binder.quantifier, name, group, self.condition(node.body)))

    def call(self, node: tree.Call) -> Typed:
        function = node.function.text
        if function not in _AGGREGATES:
            return super().call(node)
        if len(node.args) != 1 or node.args[0].name is not None:
            return self.refuse(node, f"`{function}` takes one expression, with `[*]` on a group inside it")
        errors, operand = self.report.error_count, node.args[0].value
        outer, aggregate = self.aggregate, _Aggregate(self.fresh("each"))
        self.aggregate = aggregate
        body = self.number(operand, "`sum`") if function == "sum" else boolean(self.condition(operand))
        self.aggregate = outer
        group = aggregate.group
        if group is None and self.report.error_count == errors:
            return self.refuse(node, f"`{function}` needs a group to range over", "mark it with `[*]`")
        if group is None or group.indices is None or body.type is INVALID:
            return WRONG
        expression = Quantified(_AGGREGATES[function], aggregate.binder, group.name, body.expression, aggregate=True)
        size = group.indices.high - group.indices.low + 1
        if function != "sum":
            return Typed(expression, Range(0, size)) if function == "count" else boolean(expression)
        total = Range(min(0, body.bounds.low * size), max(0, body.bounds.high * size))
        if not fits_53_bits(self, node.span, total):
            return WRONG
        return Typed(expression, total) if body.guaranteed else Typed(expression, Int(), total, enforced=False)


def split_index(node: tree.Expr) -> tuple[tree.Expr, tree.Expr | tree.Star | None]:
    return (node.base, node.index) if isinstance(node, tree.Index) else (node, None)


def _full_name(type_: Type) -> Iterable[str]:
    return [type_.name] if isinstance(type_, Union) else []
