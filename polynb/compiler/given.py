"""Gives each route, budget and credential of a valid program the library machine that stands for it."""

from collections.abc import Sequence

from msgspec.structs import replace

from polynb.compiler.declarations.budgets import thousandths
from polynb.compiler.declarations.lines import every
from polynb.compiler.library import declare_filled
from polynb.compiler.machines import lower_machine
from polynb.compiler.scopes import MachineScope, ModuleScope
from polynb.diagnostics import Code
from polynb.model.declarations import Credential, Route
from polynb.model.machines import Machine
from polynb.model.modules import Model, Module
from polynb.syntax import tree


def add_library_machines(model: Model, scopes: Sequence[ModuleScope]) -> Model:
    pairs = zip(model.modules, scopes, strict=True)
    return Model(tuple(replace(module, library=_machines(module, scope)) for module, scope in pairs))


def _machines(module: Module, scope: ModuleScope) -> tuple[Machine, ...]:
    given = {each.node: _route(each, scope) for each in module.routes}
    given |= {each.node: declare_filled("budget") for each in module.budgets}
    given |= {each.node: _grant(each) for each in module.credentials}
    machines = []
    for owner in (each for each in module.declarations if each.node in given):
        lowered = lower_machine(given[owner.node])
        machine = replace(lowered, module=module.name, name=f"{owner.name}.{lowered.name}", stands_for=owner.node)
        if machine.qualified in scope.project:
            message = f"the machine of this {owner.kind} is `{machine.qualified}`, which is declared too"
            span = scope.report.spans[owner.node]
            scope.report.error(Code.DUPLICATE_DECLARATION, span, message, "rename one of them", owner.name)
        machines.append(machine)
    return tuple(machines)


def _route(route: Route, scope: ModuleScope) -> MachineScope:
    [written] = (each for each in scope.declared(tree.Route) if each.name.text == route.name)
    [escalate] = every(written.lines, tree.EscalateLine)
    terms = [f"{each.reads} < {thousandths(each.below) / 1000:.3f}" for each in escalate.triggers if each.below]
    failure = "true" if route.on_failure else "false"
    return declare_filled(
        "route", last=len(route.tiers) - 1, doubtful=" || ".join(terms) or "false", on_failure=failure
    )


def _grant(credential: Credential) -> MachineScope:
    names = [scope.replace(".", "_") for scope in credential.scopes]
    return declare_filled("grant", scopes=", ".join(names), nothing=", ".join(f"{name}: false" for name in names))
