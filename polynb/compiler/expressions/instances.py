"""Expressions over the instances of a configuration."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain

from polynb.compiler.expressions.constants import Constants
from polynb.compiler.expressions.groups import NOBODY, Group, GroupExpressions, Selected, split_index
from polynb.compiler.expressions.typed import WRONG, Typed
from polynb.compiler.scopes import ModuleScope
from polynb.compiler.spelling import quote
from polynb.compiler.types import INVALID, constructor_of
from polynb.model.expressions import Constant, Initially, Local, Member
from polynb.model.types import Range, Ref, Type
from polynb.syntax import tree


class InstanceExpressions(GroupExpressions):
    """`spawned` names the groups whose members have no address until they are spawned."""

    def __init__(self, module: ModuleScope, groups: Mapping[str, Group], spawned: Iterable[str]) -> None:
        super().__init__(module, module.report)
        self._groups = groups
        self._spawned = frozenset(spawned)
        # The group that each binder ranges over, by the binder's name in the model.
        self._ranges_over: dict[str, str] = {}

    def group(self, name: str) -> Group | None:
        return self._groups.get(name)

    def report_unknown_group(self, name: tree.Name | tree.Dotted) -> None:
        self.report.unknown(name, f"this configuration has no instance or group `{name.text}`", self._groups)

    def is_value(self, name: str) -> bool:
        return name in self.locals or (name in self._groups and not self.module.types_with(name))

    def value_names(self) -> Iterable[str]:
        return chain(self.locals, self._groups)

    def selection(self, node: tree.Expr) -> Selected | None:
        base, index = split_index(node)
        if not isinstance(base, tree.Name) or base.text in self.locals or base.text not in self._groups:
            return None
        return self.select(self._groups[base.text], index, node)

    @contextmanager
    def binding(self, binder: tree.Binder) -> Iterator[tuple[str, str]]:
        with super().binding(binder) as (name, group):
            self._ranges_over[name] = group
            yield name, group

    def member_at(self, group: Group, indices: Range, index: tree.Expr) -> Selected:
        if group.name not in self._spawned:
            return super().member_at(group, indices, index)
        found = self.lower(index)
        if isinstance(found.expression, Local) and self._ranges_over.get(found.expression.name) == group.name:
            return Selected(Member(group.name, found.expression), group.machine)
        if found.type is not INVALID:
            message = f"the members of `{group.name}` are spawned, so {quote(index)} may name none of them"
            hint = f"range over them with `forall i in {group.name}:`, or with `{group.name}[*]` in an aggregate"
            self.report.mismatch(index, message, hint)
        return NOBODY

    def lower(self, node: tree.Expr, wanted: Type | None = None) -> Typed:
        if isinstance(node, tree.Name) and constructor_of(wanted, node.text):
            return super().lower(node, wanted)
        selected = self.selection(node)
        return self._address(selected, node) if selected else super().lower(node, wanted)

    def _address(self, selected: Selected, node: tree.Expr) -> Typed:
        if selected.machine is None:
            return WRONG
        name, index = selected.member.group, selected.member.index
        if name in self._spawned or not (index is None or isinstance(index, Constant)):
            return self.refuse(node, f"{quote(node)} is an instance, not a value", "read one of its fields")
        type_ = Ref(selected.machine.qualified)
        return Typed(Constant(name if index is None else f"{name}[{index.value}]", type_), type_)

    def explain_missing(self, node: tree.Name) -> bool:
        owners = [name for name, group in self._groups.items() if group.machine and node.text in group.machine.fields]
        if not owners:
            return super().explain_missing(node)
        instance = owners[0] + ("[i]" if self._groups[owners[0]].indices else "")
        message = f"`{node.text}` is a field, and a configuration reads it through an instance"
        self.report.unknown(node, message, (), f"did you mean `{instance}.{node.text}`?")
        return True

    def call(self, node: tree.Call) -> Typed:
        if node.function.text != "init":
            return super().call(node)
        if len(node.args) != 1 or node.args[0].name is not None:
            return self.refuse(node, "`init` takes one expression")
        found = self.lower(node.args[0].value)
        if isinstance(found.expression, Constant):
            return found
        return Typed(Initially(found.expression), found.type, found.within, found.enforced)


class Overrides(InstanceExpressions, Constants):
    """The values that a configuration gives its instances: constants, and the names of instances."""
