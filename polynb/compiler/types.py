"""What the compiler asks of types: whether they fit, how large they are, and how an author writes them."""

import json
from collections.abc import Iterator
from typing import TypeGuard

from polynb.diagnostics import Code
from polynb.model.types import (
    Bool,
    Conf,
    Constructor,
    Int,
    Items,
    Map,
    Opaque,
    Range,
    Record,
    Ref,
    String,
    Type,
    Union,
    Value,
)
from polynb.model.walk import parts_of

# The type of whatever has already been reported as wrong. It fits everything, so one mistake gives one error.
INVALID: Type = Union("<invalid>", ())
# The type of `none` until its place says which `none` it is.
NONE: Type = Ref("<none>")

BOOL = Bool()
TRI = Union("Tri", (Constructor("True"), Constructor("False"), Constructor("Unknown")))
BUILT_IN: dict[str, Type] = {
    "bool": BOOL,
    "int": Int(),
    "string": String(),
    "Tri": TRI,
    "Conf": Conf(),
    "Principal": Opaque("Principal"),
    "Content": Opaque("Content"),
    "Key": Opaque("Key"),
    "Items": Items(),
}


def is_integer(type_: Type) -> TypeGuard[Range | Int]:
    return isinstance(type_, Range | Int)


def is_enum(type_: Type) -> TypeGuard[Union]:
    return isinstance(type_, Union) and not any(constructor.payload for constructor in type_.constructors)


def has_none(type_: Type) -> bool:
    return isinstance(type_, Opaque | Items | Ref)


def fits(actual: Type, expected: Type) -> bool:
    """Whether values of the two types may be compared, or one stored as the other. Integer ranges mix freely."""
    if actual is INVALID or expected is INVALID:
        return True
    if actual is NONE or expected is NONE:
        return has_none(actual) and has_none(expected)
    if isinstance(actual, Map) and isinstance(expected, Map):
        return same(actual.key, expected.key) and fits(actual.entry, expected.entry)
    return (is_integer(actual) and is_integer(expected)) or same(actual, expected)


def same(first: Type, second: Type) -> bool:
    """Whether the two are exactly one type."""
    if first is second or first is INVALID or second is INVALID:
        return True
    if isinstance(first, Map) and isinstance(second, Map):
        return same(first.key, second.key) and same(first.entry, second.entry)
    return first == second


def inside(type_: Type) -> Iterator[Type]:
    """`type_` and the type of everything that a value of it holds."""
    pending = [type_]
    seen: set[int] = set()
    while pending:
        current = pending.pop()
        if id(current) not in seen:
            seen.add(id(current))
            yield current
            pending.extend(held_by(current))


def held_by(type_: Type) -> list[Type]:
    match type_:
        case Map():
            return [type_.entry]
        case Record() | Union():
            return list(parts_of(type_).values())
    return []


def key_count(type_: Map) -> int:
    return type_.key.high + 1 if isinstance(type_.key, Range) else len(type_.key.constructors)


def slot_count(type_: Type) -> int:
    """How many single values it has once spelt out. A union has one for its constructor and each payload name once."""
    held = sum(slot_count(each) for each in held_by(type_))
    if isinstance(type_, Map):
        return key_count(type_) * held
    return held if isinstance(type_, Record) else 1 + held


def constructor_of(type_: Type | None, name: str) -> Constructor | None:
    if not isinstance(type_, Union):
        return None
    return next((constructor for constructor in type_.constructors if constructor.name == name), None)


def holds(type_: Type, value: Value) -> bool:
    """Whether a value of the right shape has all its integers within their ranges."""
    match type_:
        case Range():
            return bool(type_.low <= value <= type_.high)
        case Map():
            return all(holds(type_.entry, entry) for entry in (value.values() if isinstance(value, dict) else value))
        case Record():
            return all(holds(part.type, value[part.name]) for part in type_.parts)
        case Union() if isinstance(value, dict):
            constructor = constructor_of(type_, value["$"])
            return constructor is not None and all(holds(part.type, value[part.name]) for part in constructor.payload)
    return True


def misuse_code(type_: Type) -> Code:
    """The code for looking inside a value of this type in a way that it does not allow."""
    if isinstance(type_, Opaque) and type_.sort == "Principal":
        return Code.PRINCIPAL_NOT_OPAQUE
    if isinstance(type_, Opaque | Items):
        return Code.CONTENT_NOT_OPAQUE
    return Code.CONFIDENCE_NOT_COMPARED if isinstance(type_, Conf) else Code.TYPE_MISMATCH


def spell(type_: Type, module: str = "") -> str:
    """The type as the author of `module` writes it."""
    match type_:
        case _ if type_ is NONE:
            return "none"
        case _ if type_ is INVALID:
            return "…"
        case Range():
            return f"{type_.low}..{type_.high}"
        case Union() | Record():
            return local_name(type_.name, module)
        case Ref():
            return f"Ref<{local_name(type_.machine, module)}>"
        case Map():
            return f"map<{spell(type_.key, module)}, {spell(type_.entry, module)}>"
    return next(name for name, built_in in BUILT_IN.items() if built_in == type_)


def local_name(qualified: str, module: str) -> str:
    owner, _, name = qualified.rpartition(".")
    return name if owner == module or not module else qualified


def spell_value(value: Value, type_: Type) -> str:
    """A single value as it is written in source."""
    return value if isinstance(type_, Union) else json.dumps(value, ensure_ascii=False)
