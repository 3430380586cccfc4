"""The lines of effects and decisions, and the declarations that stand beside machines."""

from collections.abc import Sequence
from typing import Literal

from msgspec.structs import replace

from polynb.compiler.declarations.budgets import lower_budget
from polynb.compiler.declarations.channels import check_channel
from polynb.compiler.declarations.credentials import lower_credential
from polynb.compiler.declarations.decisions import lower_decision
from polynb.compiler.declarations.effects import lower_plain_or_source_effect
from polynb.compiler.declarations.envelopes import check_envelopes
from polynb.compiler.declarations.kinds import check_kinds
from polynb.compiler.declarations.lines import refuse_repeats
from polynb.compiler.declarations.routes import lower_route
from polynb.compiler.declarations.sources import lower_source
from polynb.compiler.scopes import MachineScope, ModuleScope, Signature
from polynb.model.declarations import Budget, Credential, Route, Source
from polynb.model.machines import Effect
from polynb.model.modules import Declaration, Module
from polynb.syntax import tree

_Written = tree.Policy | tree.Source | tree.Credential | tree.Channel | tree.Route | tree.Budget
_KINDS: dict[type[_Written], Literal["policy", "source", "credential", "channel", "route", "budget"]] = {
    tree.Policy: "policy",
    tree.Source: "source",
    tree.Credential: "credential",
    tree.Channel: "channel",
    tree.Route: "route",
    tree.Budget: "budget",
}


def lower_effect(machine: MachineScope, signature: Signature) -> Effect:
    """Checks and lowers the lines of an effect or a decision."""
    match signature.declaration:
        case tree.Effect() as effect:
            return lower_plain_or_source_effect(machine, signature, effect)
        case tree.Decision() as decision:
            return lower_decision(machine, signature, decision)
    raise TypeError(f"`{signature.name}` is an action, which has no lines")


def lower_declarations(modules: Sequence[ModuleScope], *, complete: bool = True) -> list[Module]:
    """Checks the rules that span declarations. Each module that it gives holds only its declarations.

    Unless the project is `complete`, what a policy names may be in a file that did not parse, and is no new error.
    """
    check_kinds(modules)
    for module in modules:
        for machine in module.machines.values():
            check_envelopes(machine)
    if not any(module.declared(tree.Policy) for module in modules):
        return [_lower_module(module) for module in modules]
    from polynb.compiler.declarations.policies import lower_policies

    bundles = lower_policies(modules, complete=complete)
    return [replace(_lower_module(module), bundles=own) for module, own in zip(modules, bundles, strict=True)]


def _lower_module(module: ModuleScope) -> Module:
    unique: list[_Written] = []
    for written, kind in _KINDS.items():
        unique += module.report.unique(f"the {kind}", module.declared(written), lambda each: each.name).values()
    pairs = [_lower(module, each) for each in sorted(unique, key=lambda each: each.span)]
    return Module(
        module.name,
        digest="",
        declarations=tuple(declaration for declaration, _ in pairs),
        audience=module.audience.names if module.audience else (),
        sources=tuple(each for _, each in pairs if isinstance(each, Source)),
        credentials=tuple(each for _, each in pairs if isinstance(each, Credential)),
        routes=tuple(each for _, each in pairs if isinstance(each, Route)),
        budgets=tuple(each for _, each in pairs if isinstance(each, Budget)),
    )


def _lower(module: ModuleScope, written: _Written) -> tuple[Declaration, Source | Credential | Route | Budget | None]:
    kind, name = _KINDS[type(written)], written.name.text
    declaration = Declaration(kind, name, module.report.node(f"{kind}/{name}", written))
    if isinstance(written, tree.Policy):
        return declaration, None
    refuse_repeats(written.name, written.lines, module.report)
    match written:
        case tree.Source():
            return declaration, lower_source(module, written, declaration.node)
        case tree.Credential():
            return declaration, lower_credential(module, written, declaration.node)
        case tree.Route():
            return declaration, lower_route(module, written, declaration.node)
        case tree.Budget():
            return declaration, lower_budget(module, written, declaration.node)
        case tree.Channel():
            application = check_channel(module, written)
            return replace(declaration, machine=application and application.qualified), None
