"""Values and domains as the author would write them."""

from __future__ import annotations

import json
from collections.abc import Iterator

from polynb.model.domains import Environment, Listed
from polynb.model.types import CERTAIN, Check, Conf, Map, Opaque, Range, Record, Ref, String, Type, Union, Value
from polynb.model.walk import parts_of


def spell(value: Value, type_: Type | None = None) -> str:
    if isinstance(type_, Conf):
        return f"{value / CERTAIN:g}"
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False) if isinstance(type_, String) else value
    if isinstance(value, list):
        return f"[{', '.join(map(spell, value))}]"
    if isinstance(value, dict):
        parts = ", ".join(f"{name}: {spell(inner)}" for name, inner in value.items() if name != "$")
        return f"{value['$']} {{{parts}}}" if "$" in value else f"{{{parts}}}"
    return "none" if value is None else json.dumps(value)


def spell_domain(values: Range | tuple[Value, ...], type_: Type | None = None) -> str:
    if isinstance(values, Range):
        return f"{values.low}..{values.high}"
    return f"{{{', '.join(spell(value, type_) for value in values)}}}"


def ranges(name: str, type_: Type) -> Iterator[tuple[str, Range]]:
    """Each range inside a type, under a path such as `doors[*].days`."""
    if isinstance(type_, Range):
        yield name, type_
    elif isinstance(type_, Map):
        yield from ranges(f"{name}[*]", type_.entry)
    elif isinstance(type_, Record | Union):
        for part, inner in parts_of(type_).items():
            yield from ranges(f"{name}.{part}", inner)


def _declared(name: str, type_: Type, check: Check | None) -> dict[str, str]:
    if check:
        return {name: spell_domain(check.values, type_)}
    return {path: spell_domain(bounds) for path, bounds in ranges(name, type_)}


def domains_of(environment: Environment) -> dict[str, str]:
    domains: dict[str, str] = {}
    for field in environment.machine.fields:
        domains |= _declared(field.name, field.type, field.check)
    for offering in environment.offerings:
        for parameter, offered in zip(offering.action.parameters, offering.domains, strict=False):
            name = f"{offering.action.name}.{parameter.name}"
            if isinstance(parameter.type, Range | Conf) and isinstance(offered, Listed):
                domains[name] = spell_domain(offered.values, parameter.type)
            else:
                domains |= _declared(name, parameter.type, parameter.check)
    return domains


def sort_name(sort: Type) -> str:
    if isinstance(sort, Ref):
        return f"Ref<{sort.machine.rpartition('.')[2]}>"
    return sort.sort if isinstance(sort, Opaque) else "Items"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
