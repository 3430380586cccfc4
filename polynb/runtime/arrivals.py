"""Tests what a host offers, before it comes near a machine."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from polynb.diagnostics import did_you_mean
from polynb.model import types as t
from polynb.model.machines import Action
from polynb.model.values import conforms
from polynb.runtime.build import Build, Running
from polynb.runtime.errors import RefusedDispatch

LONGEST_ID = 256
LONGEST_STRING = 65_536
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_PRINCIPAL = t.Opaque("Principal")


def is_id(given: object) -> bool:
    return isinstance(given, str) and 0 < len(given) <= LONGEST_ID and not _UNSTORABLE.search(given)


def is_address(given: object) -> bool:
    """A child's address grows with each generation, so it may be longer than an id."""
    return isinstance(given, str) and _storable(given)


def _storable(text: str) -> bool:
    return len(text) <= LONGEST_STRING and not _UNSTORABLE.search(text)


def _or_hint(given: object, choices: list[str], plural: str) -> str:
    guess = did_you_mean(given[:100], choices) if isinstance(given, str) else None
    return guess or f"the {plural} are {', '.join(choices) or 'none'}"


def machine_named(build: Build, name: object) -> Running:
    """A bare name will do where only one machine has it."""
    written = [machine for module in build.written for machine in module.machines]
    matches = [each for each in written if name == each.qualified] or [each for each in written if name == each.name]
    if len(matches) != 1:
        hint = _or_hint(name, [each.qualified for each in matches or written], "machines")
        raise RefusedDispatch("unknown-machine", f"the build has no one machine {name!r:.80}; {hint}")
    return build.machines[matches[0].qualified]


def action_named(running: Running, name: object) -> Action:
    if not isinstance(name, str) or name not in running.actions:
        hint = _or_hint(name, list(running.actions), "actions")
        raise RefusedDispatch("unknown-action", f"{running.machine.name} has no action {name!r:.80}; {hint}")
    return running.actions[name]


def typed_data(action: Action, data: object) -> t.State:
    """A copy of the data, with everything in declared order. No message repeats a value, which may be private."""
    if not isinstance(data, Mapping):
        raise RefusedDispatch("ill-typed", f"the data of `{action.name}` must be a dict, not a {type(data).__name__}")
    names = [parameter.name for parameter in action.parameters]
    faults = [f"lacks `{name}`" for name in names if name not in data]
    faults += [f"has no place for {name!r:.40}" for name in data if name not in names]
    if faults:
        takes = ", ".join(f"`{name}`" for name in names) or "nothing"
        raise RefusedDispatch("ill-typed", f"the data {faults[0]}: `{action.name}` takes {takes}")
    for parameter in action.parameters:
        if not fits(parameter.type, data[parameter.name]):
            message = f"`{parameter.name}` of `{action.name}` must be {described(parameter.type)}"
            raise RefusedDispatch("ill-typed", message)
    return {parameter.name: tidied(parameter.type, data[parameter.name]) for parameter in action.parameters}


def fits(type_: t.Type, value: Any, *, nobody: bool = False) -> bool:
    """Whether a value from outside belongs to the type, and can be journaled. `nobody` lets a Principal be `none`."""
    return conforms(type_, value) and all(_leaf_fits(*leaf, nobody) for leaf in leaves(type_, value))


def _leaf_fits(type_: t.Type, value: Any, nobody: bool) -> bool:
    if isinstance(value, dict):  # an `Items`
        return value.keys() == {"name", "count"} and is_id(value["name"]) and 0 <= value["count"] <= t.LARGEST_INTEGER
    if isinstance(value, str):
        return _storable(value)
    return (nobody or type_ != _PRINCIPAL) if value is None else abs(value) <= t.LARGEST_INTEGER


def _parts(type_: t.Type, value: Any) -> list[tuple[str | int, t.Type]] | None:
    """None for a value that has no parts."""
    match type_:
        case t.Record():
            return [(part.name, part.type) for part in type_.parts]
        case t.Map():
            return [(key, type_.entry) for key in type_.keys]
        case t.Union() if isinstance(value, dict):
            payload = next(each.payload for each in type_.constructors if each.name == value["$"])
            return [("$", t.String()), *((part.name, part.type) for part in payload)]
    return None


def leaves(type_: t.Type, value: Any) -> Iterator[tuple[t.Type, Any]]:
    parts = _parts(type_, value)
    if parts is None:
        yield type_, value
    for key, inner in parts or ():
        yield from leaves(inner, value[key])


def tidied(type_: t.Type, value: Any) -> t.Value:
    """A copy that is made of plain JSON types, such as `str` for a `StrEnum`."""
    parts = _parts(type_, value)
    if parts is None:
        if isinstance(value, dict):
            return {"name": str(value["name"]), "count": value["count"]}
        return str.__str__(value) if isinstance(value, str) else value
    entries = {key: tidied(inner, value[key]) for key, inner in parts}
    return list(entries.values()) if isinstance(value, list) else entries


def described(type_: t.Type) -> str:
    match type_:
        case t.Bool():
            return "true or false"
        case t.Range():
            return f"a whole number from {type_.low} to {type_.high}"
        case t.Int():
            return "a whole number of at most 53 bits"
        case t.Conf():
            return f"a confidence in thousandths, a whole number from 0 to {t.CERTAIN}"
        case t.Opaque(sort="Content"):
            return "the digest that `put_content` gave, or None"
        case t.Opaque(sort="Key") | t.Ref():
            return "a string, or None"
        case t.Opaque() | t.String():
            return f"a string of at most {LONGEST_STRING:,} characters, with no NUL"
        case t.Items():
            return 'an item set, as {"name": digest, "count": n}, or None'
        case t.Record():
            return "a dict of " + ", ".join(f"`{part.name}` ({described(part.type)})" for part in type_.parts)
        case t.Map():
            shape = f"a list of {len(type_.keys)}" if isinstance(type_.key, t.Range) else f"a dict by {type_.key.names}"
            return f"{shape}, each {described(type_.entry)}"
    forms = (f'{{"$": "{each.name}", …}}' if each.payload else f'"{each.name}"' for each in type_.constructors)
    return "one of " + ", ".join(forms)
