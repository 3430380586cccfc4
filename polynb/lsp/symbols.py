"""What a module declares, as a tree of named things."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from polynb.compiler import Unit
from polynb.diagnostics import Span
from polynb.syntax import tree
from polynb.syntax.tree.traversal import children

_KINDS: dict[type[tree.Node], str] = {
    **dict.fromkeys((tree.EnumDef, tree.UnionDef, tree.RecordDef, tree.ClaimsDef), "type"),
    **dict.fromkeys((tree.Invariant, tree.ComposeInvariant, tree.Never, tree.Liveness), "property"),
    **dict.fromkeys((tree.StepProperty, tree.RejectProperty, tree.PathProperty), "property"),
    **dict.fromkeys((tree.Obligation, tree.Recalled, tree.NeverAllow), "obligation"),
    tree.Variant: "constructor",
    tree.Slot: "slot",
    tree.Machine: "machine",
    tree.Field: "field",
    tree.Action: "action",
    tree.Param: "parameter",
    tree.Handler: "handler",
    tree.Effect: "effect",
    tree.Decision: "decision",
    tree.Configuration: "configuration",
    tree.Instance: "instance",
    tree.Policy: "policy",
    tree.Var: "variable",
    tree.Route: "route",
    tree.TierLine: "tier",
    tree.Budget: "budget",
    tree.Source: "source",
    tree.Credential: "credential",
    tree.Channel: "channel",
}
# The forms that declare a list of bare names: the attribute that holds them, and their kind.
_LISTS: dict[type[tree.Node], tuple[str, str]] = {
    tree.EnumDef: ("members", "constructor"),
    tree.Audiences: ("classes", "audience"),
    tree.Tracker: ("states", "state"),
    tree.KeysLine: ("keys", "key"),
    tree.ScopesLine: ("scopes", "scope"),
}


@dataclass(eq=False)
class Symbol:
    """`at` is where its name is written, and `node` is its whole declaration."""

    name: str
    kind: str
    at: Span
    node: tree.Node
    unit: Unit
    owner: Symbol | None = None
    members: list[Symbol] = field(default_factory=list)

    def member(self, name: str, *kinds: str) -> Symbol | None:
        """Of the earliest of `kinds` that has one."""
        return next((each for kind in kinds for each in self.members if (each.name, each.kind) == (name, kind)), None)

    def everything(self) -> Iterator[Symbol]:
        yield self
        for member in self.members:
            yield from member.everything()

    @property
    def qualified(self) -> str:
        return f"{self.owner.qualified}.{self.name}" if self.owner else self.name


def module_symbol(unit: Unit) -> Symbol | None:
    """None if the module does not parse."""
    if unit.tree is None:
        return None
    module = Symbol(unit.tree.name.text, "module", unit.tree.name.span, unit.tree, unit)
    _gather(unit.tree, module)
    return module


def _gather(node: tree.Node, owner: Symbol) -> None:
    if type(node) in _LISTS:
        attribute, listed = _LISTS[type(node)]
        owner.members += (Symbol(n.text, listed, n.span, n, owner.unit, owner) for n in getattr(node, attribute))
        return
    for child in children(node):
        if kind := _KINDS.get(type(child)):
            name = next(each for each in children(child) if isinstance(each, tree.Name))
            owner.members.append(Symbol(name.text, kind, name.span, child, owner.unit, owner))
            _gather(child, owner.members[-1])
        elif type(child) in _LISTS:
            _gather(child, owner)
