"""Expressions over a parent and its attached children."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from polynb.compiler.arguments import listed
from polynb.compiler.expressions.comparisons import test_constructors
from polynb.compiler.expressions.fields import StateExpressions
from polynb.compiler.expressions.groups import NOBODY, Group, GroupExpressions, Selected, split_index
from polynb.compiler.expressions.typed import WRONG, Typed, boolean, integer
from polynb.compiler.scopes import MachineScope
from polynb.compiler.spelling import quote
from polynb.compiler.types import INVALID
from polynb.diagnostics import Code
from polynb.model.expressions import Expression, Logic, Member, Not, Spawned
from polynb.model.statements import Spawn
from polynb.model.types import Range, Type
from polynb.syntax import tree


class ChildExpressions(GroupExpressions, StateExpressions):
    def __init__(self, machine: MachineScope, spawns: Sequence[Spawn]) -> None:
        super().__init__(machine)
        self._spawns: dict[str, list[Spawn]] = {}
        for spawn in spawns:
            if not spawn.detached:
                self._spawns.setdefault(spawn.tag.name, []).append(spawn)
        self._groups = {name: self._group_of(name, each) for name, each in self._spawns.items()}
        self._known: list[Member] = []

    def _group_of(self, name: str, spawns: Sequence[Spawn]) -> Group:
        machines: Mapping[str, MachineScope] = {each.qualified: each for each in self.module.machines.values()}
        ranges = [spawn.tag.indices for spawn in spawns if spawn.tag.indices]
        indices = Range(min(low for low, _ in ranges), max(high for _, high in ranges)) if ranges else None
        return Group(name, machines.get(spawns[0].machine), indices)

    def group(self, name: str) -> Group | None:
        return self._groups.get(name)

    def report_unknown_group(self, name: tree.Name | tree.Dotted) -> None:
        detached = any(spawn.detached and spawn.tag.name.text == name.text for spawn in self.machine.spawns)
        hint = "a detached child is checked in a configuration" if detached else None
        self.report.unknown(name, f"`{self.machine.name}` spawns no attached child `{name.text}`", self._groups, hint)

    def selection(self, node: tree.Expr) -> Selected | None:
        base, index = split_index(node)
        if not isinstance(base, tree.Attribute) or not isinstance(base.base, tree.Name):
            return None
        if base.base.text != "children" or (self.value("children") and not self.group(base.name.text)):
            return None
        return self._child(base.name, index, node)

    def _child(self, tag: tree.Name, index: tree.Expr | tree.Star | None, at: tree.Expr) -> Selected:
        group = self.group(tag.text)
        if group is None:
            return self._by_key(tag, index)
        machines = sorted({spawn.machine.rpartition(".")[2] for spawn in self._spawns[tag.text]} - {""})
        if len(machines) > 1:
            self.report.mismatch(at, f"`{tag.text}` may be any of {listed(machines)}", "spawn each under its own tag")
            return NOBODY
        if index is None and any(spawn.tag.index is None for spawn in self._spawns[tag.text]):
            return Selected(Member(tag.text), group.machine)
        return self.select(group, index, at)

    def _by_key(self, tag: tree.Name, index: tree.Expr | tree.Star | None) -> Selected:
        """`t1` and `t[1]` are one key, however its `spawn` wrote it."""
        if isinstance(index, tree.Int) and (single := self.group(f"{tag.text}{index.value}")) and not single.indices:
            return Selected(Member(single.name), single.machine)
        for group in self._groups.values() if index is None else ():
            indices = range(group.indices.low, group.indices.high + 1) if group.indices else range(0)
            digits = tag.text.removeprefix(group.name)
            if digits.isdecimal() and len(digits) < 20 and str(int(digits)) == digits and int(digits) in indices:
                return Selected(Member(group.name, integer(int(digits)).expression), group.machine)
        self.report_unknown_group(tag)
        return NOBODY

    def spawned(self, node: tree.Spawned) -> Typed:
        base, index = split_index(node.child)
        selected = self._child(base, index, node.child) if isinstance(base, tree.Name) else self.selection(node.child)
        if selected is None:
            return self.refuse(node.child, f"`spawned` follows a child's tag, and {quote(node.child)} is not one")
        return boolean(Spawned(selected.member))

    def read_member(self, selected: Selected, field: tree.Name, at: tree.Expr) -> Typed:
        found = super().read_member(selected, field, at)
        tested = selected.member in self._known or NOBODY.member in self._known
        if found.type is not INVALID and self.aggregate is None and not tested:
            tag = selected.member.group + ("[…]" if selected.member.index else "")
            message = f"{quote(at)} is read where the child may not exist"
            hint = f"test it first: `{tag} spawned && …` or `{tag} spawned implies …`"
            self.report.error(Code.CHILD_READ_WITHOUT_SPAWNED, at, message, hint, selected.member.group)
        return found

    def attribute(self, node: tree.Attribute, wanted: Type | None) -> Typed:
        return self.read(node.name) if self.reads_through(node, "parent") else super().attribute(node, wanted)

    def is_(self, node: tree.Is) -> Typed:
        if isinstance(node.value, tree.Name) and node.value.text == "parent" and self.value("parent") is None:
            field = self.field_tested(self.machine, node)
            return test_constructors(self, node, self.read(field)) if field else WRONG
        return super().is_(node)

    def explain_missing(self, node: tree.Name) -> bool:
        if node.text in self._groups:
            child = node.text + ("[i]" if self._groups[node.text].indices else "")
            hint = f"write `children.{child}.field`, or `{child} spawned`"
            self.report.mismatch(node, f"`{node.text}` is a child's tag, not a value", hint)
        elif node.text in ("parent", "children"):
            example = "parent.field" if node.text == "parent" else "children.tag.field"
            self.report.mismatch(node, f"this is not a value; read one field, as in `{example}`")
        else:
            return super().explain_missing(node)
        return True

    @contextmanager
    def assumptions(self) -> Iterator[None]:
        outer = len(self._known)
        yield
        del self._known[outer:]

    def assume(self, node: tree.Expr, lowered: Expression, truth: bool) -> None:
        self._known.extend(_spawned_when(lowered, truth))


def _spawned_when(condition: Expression, truth: bool) -> list[Member]:
    """The children that must exist if `condition` is `truth`."""
    match condition:
        case Spawned() if truth:
            return [condition.member]
        case Not():
            return _spawned_when(condition.operand, not truth)
        case Logic():
            each = [_spawned_when(operand, truth) for operand in condition.operands]
            if truth == (condition.operator == "&&"):
                return [member for members in each for member in members]
            return [member for member in each[0] if all(member in members for members in each)]
    return []
