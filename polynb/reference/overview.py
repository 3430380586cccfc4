"""Expressions that read several instances: a configuration's properties, and compose invariants.

Their frame's `state` holds each instance's fields by address, and its `data` each spawned group's addresses.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from polynb.reference.expressions import (
    Expressions,
    Frame,
    Run,
    Scope,
    Typed,
    conjuncts,
    constructor_of,
    nearest,
    premises,
)
from polynb.reference.properties import Invariant
from polynb.reference.semantics import Semantics
from polynb.reference.types import BOOL, INT, Names, Ref, Type, Union, Value, expect
from polynb.syntax import tree

AGGREGATES: dict[str, Callable[[Iterator[Value]], Value]] = {
    "count": lambda values: sum(map(bool, values)),
    "sum": sum,
    "all": all,
    "any": any,
}
STAR = "*"  # The local that an aggregate binds. No name can be spelt so.
Member = tuple[int, str]  # What a binder stands for: its number, and an address.


class Group(NamedTuple):
    """`members` is None for a spawned group. A group that is not `indexed` is one instance."""

    machine: Semantics
    members: Sequence[Member] | None
    indexed: bool = True


class Overview(Expressions):
    """`first` is the frame of the first state, which `init` reads.

    `family` gives the machine of a parent and of each of its keys; the groups are then its indexed tags.
    """

    def __init__(
        self, names: Names, groups: dict[str, Group], first: Frame, family: dict[str, Semantics] | None = None
    ) -> None:
        super().__init__(names, None)
        self.groups, self._first, self._family = groups, first, family or {}

    def invariant(self, name: str, body: tree.Expr) -> Invariant:
        conditions = tuple(self.compile(condition, Scope()).run for condition in _conditions(body))
        return Invariant(self.compile(body, Scope()).run, name=name, needs_state=conditions)

    def bind(self, name: str, scope: Scope) -> tuple[Scope, object]:
        """A scope with a binder, and the key under which a frame holds its member."""
        key = object()
        scope = scope.bind(name, Typed(lambda frame: frame.locals[key][0], INT))
        return scope.bind(f"{name} address", Typed(lambda frame: frame.locals[key][1], INT)), key

    def members(self, group: str, frame: Frame) -> Sequence[Member]:
        members = self.groups[group].members
        return list(enumerate(frame.data.get(group, ()))) if members is None else members

    def compile(self, node: tree.Expr, scope: Scope, wanted: Type | None = None) -> Typed:
        match node:
            case tree.Quantified(tree.Binder(quantifier, name, domain), body):
                combine = all if quantifier == "forall" else any
                return Typed(self._over(domain.parts[-1].text, name.text, body, scope, combine), BOOL)
            case tree.Call(tree.Name("init"), (argument,)):
                run, kind = self.compile(argument.value, scope, wanted)
                return Typed(lambda frame: run(replace(self._first, locals=frame.locals)), kind)
            case tree.Call(tree.Name(function), (argument,)) if function in AGGREGATES:
                group = expect(self._name_in(next(_starred(argument.value)), scope), str)
                total = self._over(group, STAR, argument.value, scope, AGGREGATES[function])
                return Typed(total, BOOL if function in ("all", "any") else INT)
            case tree.Spawned(child):
                key = self._address(child, scope)
                return Typed(lambda frame: key(frame) in frame.state, BOOL)
            case tree.Is(value, constructors) if machine := self._machine(value, scope):
                named = {constructor.parts[-1].text for constructor in constructors}
                read = self._field(value, self._field_with(machine, constructors), scope).run
                return Typed(lambda frame: constructor_of(read(frame)) in named, BOOL)
            case tree.Attribute(base, field) if (
                machine := self._machine(base, scope)
            ) and field.text in machine.fields:
                return self._field(base, field.text, scope)
            case tree.Attribute(base, part) if self._reads_instance(base, scope):
                return self._part(self.compile(base, scope), part.text)
        if (machine := self._machine(node, scope)) and not (self._family or isinstance(wanted, Union)):
            return Typed(self._address(node, scope), Ref(machine.name))
        return super().compile(node, scope, wanted)

    def _over(
        self, group: str, name: str, body: tree.Expr, scope: Scope, combine: Callable[[Iterator[Value]], Value]
    ) -> Run:
        scope, key = self.bind(name, scope)
        run = self.compile(body, scope).run
        spawned_only = self._family and name == STAR

        def values(frame: Frame) -> Iterator[Value]:
            for member in self.members(group, frame):
                if not spawned_only or member[1] in frame.state:
                    frame.locals[key] = member
                    yield run(frame)

        return lambda frame: combine(values(frame))

    def _name_in(self, node: tree.Expr, scope: Scope) -> str | None:
        """The name by which `node` may stand for an instance or a group."""
        match node:
            case tree.Attribute(tree.Name("children"), tree.Name(name)) if self._family:
                return name
            case tree.Name(name) if name not in scope.locals:
                return name
        return None

    def _machine(self, node: tree.Expr, scope: Scope) -> Semantics | None:
        """The machine of `node`, if it is one instance."""
        name = self._name_in(node.base if isinstance(node, tree.Index) else node, scope) or ""
        if name in self.groups and self.groups[name].indexed == isinstance(node, tree.Index):
            return self.groups[name].machine
        return None if isinstance(node, tree.Index) else self._family.get(name)

    def _reads_instance(self, node: tree.Expr, scope: Scope) -> bool:
        """Whether `node` is an instance's field, or a part of one."""
        if not isinstance(node, tree.Attribute):
            return False
        machine = self._machine(node.base, scope)
        return node.name.text in machine.fields if machine else self._reads_instance(node.base, scope)

    def _address(self, node: tree.Expr, scope: Scope) -> Run:
        base = node.base if isinstance(node, tree.Index) else node
        name = base.text if isinstance(base, tree.Name) else expect(base, tree.Attribute).name.text
        if not isinstance(node, tree.Index):
            return lambda _: name
        if isinstance(node.index, tree.Star):
            return scope.locals[f"{STAR} address"].run
        members = self.groups[name].members
        if members is None:
            return scope.locals[f"{expect(node.index, tree.Name).text} address"].run
        index = self.compile(node.index, scope).run
        if self._family:
            return lambda frame: f"{name}{index(frame)}"
        return lambda frame: members[nearest(index(frame), members)][1]

    def _field(self, instance: tree.Expr, field: str, scope: Scope) -> Typed:
        machine: Semantics = expect(self._machine(instance, scope), Semantics)
        address, absent = self._address(instance, scope), machine.initial
        return Typed(lambda frame: frame.state.get(address(frame), absent)[field], machine.fields[field].type)

    def _field_with(self, machine: Semantics, constructors: Sequence[tree.Dotted]) -> str:
        """The field that `instance is C | D` tests."""

        def has(kind: Type, constructor: tree.Dotted) -> bool:
            qualifier, _, name = constructor.text.rpartition(".")
            named = self.names.named(qualifier)
            return isinstance(kind, Union) and name in kind.variants and (named is None or named is kind)

        return next(name for name, slot in machine.fields.items() if all(has(slot.type, c) for c in constructors))


def _starred(node: tree.Node) -> Iterator[tree.Expr]:
    """Each `g` of a `g[*]` that no inner aggregate takes."""
    if isinstance(node, tree.Index) and isinstance(node.index, tree.Star):
        yield node.base
    elif not (isinstance(node, tree.Call) and node.function.text in AGGREGATES):
        for child in tree.children(node):
            yield from _starred(child)


def for_some(binder: tree.Binder, body: tree.Expr) -> tree.Expr:
    return tree.Quantified(replace(binder, quantifier="exists"), body, span=body.span)


def _conditions(body: tree.Expr) -> Iterator[tree.Expr]:
    """What must each be true in some state, for the invariant not to be vacuous."""
    for part in conjuncts(body):
        if isinstance(part, tree.Quantified):
            yield from (for_some(part.binder, condition) for condition in _conditions(part.body))
        elif conditions := premises(part)[0]:
            yield tree.And(tuple(conditions), span=part.span)
