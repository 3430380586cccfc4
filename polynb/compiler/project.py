"""Runs the passes of the compiler over all modules together, so that they may refer to each other in any order."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from polynb import syntax
from polynb.compiler.configurations import lower_configurations
from polynb.compiler.declarations import lower_declarations, lower_effect
from polynb.compiler.definitions import define_compound_types, define_enums
from polynb.compiler.expansion import expand_channels
from polynb.compiler.given import add_library_machines
from polynb.compiler.inputs import limit_inputs
from polynb.compiler.machines import lower_machine
from polynb.compiler.names import check_module_name, resolve_uses
from polynb.compiler.relocating import parsed_in_place
from polynb.compiler.scopes import ModuleScope
from polynb.compiler.signatures import declare_members
from polynb.compiler.source import Compilation, Source, Unit
from polynb.diagnostics import Code
from polynb.model.modules import Model, Module
from polynb.syntax import tree


def compile_sources(sources: Sequence[Source]) -> Compilation:
    """Mistakes in the sources are diagnostics of the result; none of them raises."""
    parsed = [parsed_in_place(source) for source in sources]
    scopes = {}
    for position, (source, (root, errors)) in enumerate(zip(sources, parsed, strict=True)):
        if root is not None:
            scopes[position] = ModuleScope(source, root)
            for error in errors:
                scopes[position].report.error(Code.NOT_IN_MILESTONE, error.span, error.message, error.hint)
    complete = len(scopes) == len(sources)
    modules = list(scopes.values())
    _declare(modules, complete=complete)
    lowered = dict(zip(scopes, _lower(modules, complete=complete), strict=True))
    model = Model(tuple(lowered.values()))
    if complete and not _has_errors(modules):
        model = expand_channels(add_library_machines(model, modules), modules)
        limit_inputs(model, modules)
    units = []
    for position, (source, (root, errors)) in enumerate(zip(sources, parsed, strict=True)):
        if root is not None:
            report, module = scopes[position].report, lowered[position]
            units.append(Unit(source, root, module.name, module.digest, report.diagnostics, report.spans, report.types))
        else:
            units.append(Unit(source, None, None, None, errors, {}))
    return Compilation(tuple(units), model if complete and not _has_errors(modules) else None)


def _has_errors(modules: Sequence[ModuleScope]) -> bool:
    return any(module.report.error_count for module in modules)


def _declare(modules: Sequence[ModuleScope], *, complete: bool) -> None:
    by_name: dict[str, ModuleScope] = {}
    for module in modules:
        check_module_name(module)
        first = by_name.setdefault(module.name, module)
        if first is not module:
            message = f"the module `{module.name}` is also declared in {first.source.file}"
            module.report.error(Code.DUPLICATE_DECLARATION, module.tree.name, message, subject=module.name)
    for module in modules:
        _keep_conversations_apart(module, by_name)
    project = {machine.qualified: machine for module in reversed(modules) for machine in module.machines.values()}
    for module in modules:
        module.project = project | {machine.qualified: machine for machine in module.machines.values()}
        resolve_uses(module, by_name, complete=complete)
        define_enums(module)
    for module in modules:
        define_compound_types(module)
    for module in modules:
        for machine in module.machines.values():
            declare_members(machine)


def _keep_conversations_apart(module: ModuleScope, by_name: Mapping[str, ModuleScope]) -> None:
    for channel in module.declared(tree.Channel):
        name = f"{module.name}.{channel.name.text}"
        if name in by_name:
            message = (
                f"the conversation of this channel is the module `{name}`, which {by_name[name].source.file} is too"
            )
            module.report.error(Code.DUPLICATE_DECLARATION, channel.name, message, "rename one of them", name)


def _lower(modules: Sequence[ModuleScope], *, complete: bool) -> list[Module]:
    machines = [machine for module in modules for machine in module.machines.values()]
    for machine in machines:
        machine.lowered_effects = {name: lower_effect(machine, each) for name, each in machine.effects.items()}
        machine.lowered_decisions = {name: lower_effect(machine, each) for name, each in machine.decisions.items()}
    for machine in machines:
        machine.lowered = lower_machine(machine)
    configurations = [lower_configurations(module) for module in modules]
    declarations = lower_declarations(modules, complete=complete)
    return [
        replace(
            declared,
            digest=syntax.digest(module.tree),
            machines=tuple(machine.lowered for machine in module.machines.values()),
            configurations=own,
            item_limit=module.item_limit,
            owned_source=any(source.owned for source in declared.sources),
        )
        for module, own, declared in zip(modules, configurations, declarations, strict=True)
    ]
