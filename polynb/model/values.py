"""Questions about JSON values and their types."""

from __future__ import annotations

from collections.abc import Iterator
from typing import assert_never

from polynb.model.domains import assemble
from polynb.model.types import (
    CERTAIN,
    Bool,
    Conf,
    Int,
    Items,
    Map,
    Opaque,
    Part,
    Range,
    Record,
    Ref,
    String,
    Type,
    Union,
    Value,
)


def constructor_of(value: Value) -> Value:
    return value.get("$") if isinstance(value, dict) else value


def conforms(type_: Type, value: Value) -> bool:
    """Whether `value`, which may be any JSON, belongs to the type."""
    match type_:
        case Bool():
            return isinstance(value, bool)
        case Int():
            return type(value) is int
        case Range():
            return type(value) is int and type_.low <= value <= type_.high
        case Conf():
            return conforms(Range(0, CERTAIN), value)
        case String():
            return isinstance(value, str)
        case Opaque() | Ref():
            return value is None or isinstance(value, str)
        case Items():
            return value is None or (isinstance(value, dict) and type(value.get("count")) is int)
        case Record():
            return _has_parts(type_.parts, value)
        case Map(key=Range()):
            fits = isinstance(value, list) and len(value) == len(type_.keys)
            return fits and all(conforms(type_.entry, entry) for entry in value)
        case Map():
            return _has_parts(tuple(Part(str(key), type_.entry) for key in type_.keys), value)
        case Union():
            name = constructor_of(value)
            payload = next((option.payload for option in type_.constructors if option.name == name), None)
            if not payload:
                return payload is not None and value == name
            return _has_parts((Part("$", String()), *payload), value)
        case _:
            assert_never(type_)


def _has_parts(parts: tuple[Part, ...], value: Value) -> bool:
    fits = isinstance(value, dict) and len(value) == len(parts)
    return fits and all(part.name in value and conforms(part.type, value[part.name]) for part in parts)


def least(type_: Type) -> Value:
    match type_:
        case Bool():
            return False
        case Range():
            return type_.low
        case Int() | Conf():
            return 0
        case String():
            return ""
        case Record():
            return assemble(type_, [least(part.type) for part in type_.parts])
        case Map():
            return assemble(type_, [least(type_.entry)] * len(type_.keys))
        case Union():
            first = type_.constructors[0]
            return assemble(type_, [least(part.type) for part in first.payload], first.name)
    return None


def bodies(type_: Type, value: Value) -> Iterator[str]:
    """The Content values in `value`. Only a map can hold them."""
    if type_ == Opaque("Content") and value is not None:
        yield value
    elif isinstance(type_, Map):
        for entry in value.values() if isinstance(value, dict) else value:
            yield from bodies(type_.entry, entry)
