"""A configuration may start a machine in a state that it never reaches alone, so it is checked from there too."""

from __future__ import annotations

from msgspec.structs import replace

from polynb.checker.agreement import compare_machine
from polynb.checker.identity import finding_id
from polynb.checker.ledger import Ledger
from polynb.checker.machine import check_machine
from polynb.checker.together.checks import Context
from polynb.checker.wording import plural
from polynb.model.domains import assemble
from polynb.model.modules import Configuration
from polynb.model.plans import title
from polynb.model.types import Map, Record, Ref, State, Type, Union, Value
from polynb.model.walk import parts_of


def _without_addresses(type_: Type, value: Value) -> Value:
    if isinstance(type_, Map):
        return assemble(type_, [_without_addresses(type_.entry, value[key]) for key in type_.keys])
    if isinstance(type_, Record | Union) and isinstance(value, dict):
        parts = parts_of(type_)
        return {
            name: _without_addresses(parts[name], inner) if name in parts else inner for name, inner in value.items()
        }
    return None if isinstance(type_, Ref) else value


def check_overridden_starts(
    context: Context, configuration: Configuration, ledger: Ledger, seen: list[tuple[str, State]]
) -> None:
    """`seen` holds the machines and first states that were already checked, and is added to."""
    for group in configuration.groups:
        teller, alone = context.tellers(group.machine), context.alone[group.machine]
        machine, given = teller.machine, teller.machine.initial | dict(group.overrides)
        initial = {field.name: _without_addresses(field.type, given[field.name]) for field in machine.fields}
        if initial == machine.initial or (group.machine, initial) in seen:
            continue
        seen.append((group.machine, initial))
        side = alone.fresh()
        side.name = f"{title(context.model, machine)} as {group.name}"
        if run := check_machine(context.model, side, teller, initial):
            ledger.assumptions.append(f"{side.name}, alone, has {plural(run.search.count, 'state')}")
            with side.stage("reference", "the comparison with the reference"):
                compare_machine(run, context.reference)
        own_module = machine.module == ledger.module.name
        side.vacuous = []
        side.entries = [entry for entry in side.entries if not alone.failed(entry.code, entry.property)]
        for entries in (side.entries, side.stops):
            for number, entry in enumerate(entries):
                name = f"{side.name}.{entry.property}" if entry.property else side.name
                entries[number] = replace(
                    entry,
                    message=f"checked alone from the first state of `{group.name}`, {entry.message}",
                    module=ledger.module.name,
                    machine=machine.name if own_module else None,
                    node=entry.node if own_module else group.node,
                    span=entry.span if own_module else ledger.spans[group.node],
                    property=name,
                    id=entry.id and finding_id(ledger.module.name, ledger.name, entry.code, name),
                )
        side.not_run = [replace(each, span=ledger.spans[group.node]) for each in side.not_run]
        ledger.absorb(side)
