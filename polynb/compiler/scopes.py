"""What each module and machine declares, as the passes of the compiler learn it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TypeVar

from msgspec import Struct

from polynb.compiler.reporter import Reporter
from polynb.compiler.source import Source
from polynb.compiler.types import BUILT_IN, TRI, is_enum, spell
from polynb.diagnostics import Code
from polynb.model.machines import Effect, Machine, Parameter
from polynb.model.types import Check, Constructor, Type, Union
from polynb.syntax import tree

Kind = TypeVar("Kind", bound=tree.Node)


class Signature(Struct, frozen=True):
    """An action, effect or decision as its callers see it. Only a decision has an `answer`."""

    name: str
    parameters: tuple[Parameter, ...]
    node: str
    declaration: tree.Action | tree.Effect | tree.Decision
    answer: Type | None = None

    def parameter(self, name: str) -> Parameter | None:
        return next((parameter for parameter in self.parameters if parameter.name == name), None)


class FieldSignature(Struct, frozen=True):
    type: Type
    check: Check | None
    declaration: tree.Field


class Import(Struct):
    """A used module: None if it is missing, which has been reported. `names` is None when all are admitted."""

    module: ModuleScope | None
    names: set[str] | None


class ModuleScope:
    def __init__(self, source: Source, syntax: tree.Module) -> None:
        self.source = source
        self.tree = syntax
        self.name = syntax.name.text
        self.report = Reporter(self.name)
        named = self.report.unique(
            "the type or machine",
            (each for each in syntax.declarations if isinstance(each, tree.TypeDef | tree.Machine)),
            lambda each: each.name,
        )
        self.definitions = {name: each for name, each in named.items() if not isinstance(each, tree.Machine)}
        self.machines = {
            name: MachineScope(self, each) for name, each in named.items() if isinstance(each, tree.Machine)
        }
        self.types: dict[str, Type] = {}
        self.imports: dict[str, Import] = {}
        # Every machine that is compiled with this module, by qualified name.
        self.project: dict[str, MachineScope] = {}
        self.audience = self._audience()
        self.item_limit = self._item_limit()
        self._owners: list[dict[str, list[Union]]] | None = None

    def declared(self, kind: type[Kind]) -> list[Kind]:
        return [each for each in self.tree.declarations if isinstance(each, kind)]

    def spell(self, type_: Type) -> str:
        return spell(type_, self.name)

    def built_in(self, name: str) -> Type | None:
        return self.audience if name == "Audience" else BUILT_IN.get(name)

    def types_with(self, constructor: str) -> Sequence[Union]:
        """The types that a bare constructor may belong to: the module's own, else built-in, else used ones."""
        return next((owners[constructor] for owners in self._constructor_owners() if constructor in owners), ())

    def constructor_names(self) -> Iterator[str]:
        for owners in self._constructor_owners():
            yield from owners

    def _constructor_owners(self) -> list[dict[str, list[Union]]]:
        if self._owners is None:
            used = [
                type_
                for each in self.imports.values()
                if each.module is not None
                for name, type_ in each.module.types.items()
                if is_enum(type_) and (each.names is None or name in each.names)
            ]
            self._owners = [_by_constructor(tier) for tier in ([*self.types.values(), self.audience], [TRI], used)]
        return self._owners

    def _audience(self) -> Union | None:
        blocks = self.declared(tree.Audiences)
        for extra in blocks[1:]:
            hint = f"the first is on line {blocks[0].span.line}"
            self.report.error(Code.DUPLICATE_DECLARATION, extra, "a module lists its audience classes once", hint)
        if not blocks:
            return None
        classes = self.report.unique("the audience class", blocks[0].classes, lambda name: name)
        return Union("Audience", tuple(Constructor(name) for name in classes))

    def _item_limit(self) -> int:
        limits = (
            line.limit.value
            for machine in self.machines.values()
            for effect in machine.members(tree.Effect)
            for line in effect.lines
            if isinstance(line, tree.RetrieveLine) and line.limit is not None
        )
        return max(limits, default=1)


class MachineScope:
    def __init__(self, module: ModuleScope, syntax: tree.Machine) -> None:
        self.module = module
        self.tree = syntax
        self.name = syntax.name.text
        self.qualified = f"{module.name}.{self.name}"
        self.report = module.report.within(self.name)
        self.node = self.report.node(f"machine/{self.name}", syntax)
        self.fields: dict[str, FieldSignature] = {}
        self.actions: dict[str, Signature] = {}
        # The actions that have a parameter of each name.
        self.actions_with: dict[str, list[str]] = {}
        self.effects: dict[str, Signature] = {}
        self.decisions: dict[str, Signature] = {}
        self.handlers: dict[str, tree.Handler] = {}
        for handler in self.members(tree.Handler):
            self.handlers.setdefault(handler.action.text, handler)
        statements = [each for handler in self.members(tree.Handler) for each in _statements(handler.body)]
        self.spawns = [each for each in statements if isinstance(each, tree.Spawn)]
        self.timers = [each for each in statements if isinstance(each, tree.After)]
        self.completions = {spawn.on_complete.text for spawn in self.spawns if spawn.on_complete}
        rejections: list[tree.Guard | tree.Require | tree.Reject] = [
            *self.members(tree.Guard),
            *(each for each in statements if isinstance(each, tree.Require | tree.Reject)),
        ]
        self.reasons = {each.reason.value for each in rejections}
        self.has_attached_children = any(not spawn.detached for spawn in self.spawns)
        # The machine that each key holds, and the line that first spawns it.
        self.children: dict[str, tuple[MachineScope, int]] = {}
        self.lowered_effects: dict[str, Effect] = {}
        self.lowered_decisions: dict[str, Effect] = {}
        self.lowered = Machine(module.name, self.name, (), (), self.node)

    def members(self, kind: type[Kind]) -> list[Kind]:
        return [each for each in self.tree.members if isinstance(each, kind)]

    def action(self, name: tree.Name, report: Reporter) -> Signature | None:
        """The action that `name` names, or None after telling `report`, which belongs to whoever wrote the name."""
        if name.text not in self.actions:
            report.unknown(name, f"`{self.name}` has no action `{name.text}`", self.actions)
        return self.actions.get(name.text)


def _by_constructor(types: Sequence[Type | None]) -> dict[str, list[Union]]:
    owners: dict[str, list[Union]] = {}
    for type_ in types:
        if isinstance(type_, Union):
            for name in type_.names:
                owners.setdefault(name, []).append(type_)
    return owners


def _statements(body: tree.Body | None) -> Iterator[tree.Statement]:
    for statement in body.statements if body else ():
        yield statement
        match statement:
            case tree.If():
                yield from _statements(statement.then)
                yield from _statements(statement.otherwise)
            case tree.Match():
                for case in statement.cases:
                    yield from _statements(case.body)
            case tree.For():
                yield from _statements(statement.body)
