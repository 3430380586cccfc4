"""The lines of effects and decisions, and the declarations that stand beside machines."""

from collections.abc import Sequence
from typing import Literal

from polynb.compiler.declarations.budgets import check_budget
from polynb.compiler.declarations.channels import check_channel
from polynb.compiler.declarations.credentials import check_credential
from polynb.compiler.declarations.decisions import lower_decision
from polynb.compiler.declarations.effects import lower_plain_or_source_effect
from polynb.compiler.declarations.envelopes import check_envelopes
from polynb.compiler.declarations.kinds import check_kinds
from polynb.compiler.declarations.lines import refuse_repeats
from polynb.compiler.declarations.routes import check_route
from polynb.compiler.declarations.sources import check_source
from polynb.compiler.scopes import MachineScope, ModuleScope, Signature
from polynb.model.machines import Effect
from polynb.model.modules import Declaration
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


def lower_declarations(modules: Sequence[ModuleScope], *, complete: bool = True) -> list[tuple[Declaration, ...]]:
    """Checks the rules that span declarations, and gives each module's declarations in source order.

    Unless the project is `complete`, what a policy names may be in a file that did not parse, and is no new error.
    """
    check_kinds(modules)
    for module in modules:
        for machine in module.machines.values():
            check_envelopes(machine)
    if any(module.declared(tree.Policy) for module in modules):
        from polynb.compiler.declarations.policies import check_policies

        check_policies(modules, complete=complete)
    return [_lower_module(module) for module in modules]


def _lower_module(module: ModuleScope) -> tuple[Declaration, ...]:
    unique: list[_Written] = []
    for written, kind in _KINDS.items():
        unique += module.report.unique(f"the {kind}", module.declared(written), lambda each: each.name).values()
    return tuple(_lower(module, each) for each in sorted(unique, key=lambda each: each.span))


def _lower(module: ModuleScope, written: _Written) -> Declaration:
    application = None
    if not isinstance(written, tree.Policy):
        refuse_repeats(written.name, written.lines, module.report)
    match written:
        case tree.Source():
            check_source(module, written)
        case tree.Credential():
            check_credential(module, written)
        case tree.Channel():
            application = check_channel(module, written)
        case tree.Route():
            check_route(module, written)
        case tree.Budget():
            check_budget(module, written)
    kind, name = _KINDS[type(written)], written.name.text
    node = module.report.node(f"{kind}/{name}", written)
    return Declaration(kind, name, node, application.qualified if application else None)
