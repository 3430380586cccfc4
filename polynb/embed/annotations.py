"""From an annotation to a poly type."""

import ast
from collections.abc import Collection

from msgspec import Struct
from msgspec.structs import replace

from polynb.embed.marks import Outside
from polynb.embed.names import Names, arguments, keywords_of

_PLAIN = {"builtins.bool": "bool", "builtins.int": "int", "builtins.str": "string"}
_OPAQUE = ("Principal", "Content", "Key", "Items")
_TYPES = "use bool, int, str, Annotated[int, Range(a, b)], dict[K, V], or an Enum, dataclass or machine"


class Type(Struct, frozen=True):
    """`text` is marked poly. The rest is what the translation needs to know; the compiler does the type checking."""

    text: str
    natural: bool = False  # an integer that is never negative
    may_be_none: bool = False
    name: str = ""  # of a class
    entry: "Type | None" = None  # of a map
    check: tuple[ast.expr, ...] = ()
    mark: str = ""


def type_of(names: Names, node: ast.expr, hidden: Collection[str] = (), *, extras: bool = False) -> Type:
    """With `extras`, as on a field or a parameter, `Check(…)` and a mark may be among the annotations."""
    found = _type(names, unquoted(node), hidden)
    if not extras and (found.check or found.mark):
        raise Outside(node, "only a field or a parameter can have this annotation", "move it there")
    return replace(found, text=names.mark(node, found.text))


def unquoted(node: ast.expr) -> ast.expr:
    if not (isinstance(node, ast.Constant) and isinstance(node.value, str)):
        return node
    try:
        inner = ast.parse(node.value.strip(), mode="eval").body
    except (SyntaxError, ValueError):
        raise Outside(node, "this string is not a type", _TYPES) from None
    for part in ast.walk(inner):
        ast.copy_location(part, node)
    return inner


def _type(names: Names, node: ast.expr, hidden: Collection[str]) -> Type:
    if (alias := names.expanded(node, hidden)) is not node:
        return _type(names, unquoted(alias), ())
    if plain := _PLAIN.get(names.path(node, hidden)):
        return Type(plain)
    if (word := names.word(node, hidden)) in (*_OPAQUE, "Conf", "Tri"):
        if word in (*names.enums, *names.records, *names.claims, *names.unions, *names.machines):
            raise Outside(node, f"in poly, this module's own `{word}` would hide this one", "rename that class")
        return Type(word, may_be_none=word in _OPAQUE, name=word)
    if foreign := names.foreign(node, hidden):
        return Type(foreign, name=foreign)
    match node:
        case ast.Name(name) if name in hidden:
            raise Outside(node, f"here `{name}` is a member of the class, not a type", "rename one of the two")
        case ast.Name(name) if name in names.union_of:
            raise Outside(node, f"`{name}` is one case of a union", f"use the union, `{names.union_of[name]}`")
        case ast.Name(name) if name in names.machines:
            return Type(f"Ref<{name}>", may_be_none=True, name=name)
        case ast.Name(name) if name in (*names.enums, *names.records, *names.claims, *names.unions):
            return Type(name, name=name)
        case ast.BinOp(inner, ast.BitOr(), ast.Constant(None)) | ast.BinOp(ast.Constant(None), ast.BitOr(), inner):
            return _optional(names, inner, hidden)
        case ast.Subscript(base, inner) if names.path(base, hidden) == "typing.Optional":
            return _optional(names, inner, hidden)
        case ast.Subscript(base, ast.Tuple([key, value])) if names.path(base, hidden) == "builtins.dict":
            entry = type_of(names, value, hidden)
            return Type(f"map<{type_of(names, key, hidden).text}, {entry.text}>", entry=entry)
        case ast.Subscript(base, ast.Tuple([inner, *notes])) if names.path(base, hidden) == "typing.Annotated":
            found = _type(names, unquoted(inner), hidden)
            for note in notes:
                found = _annotated(names, found, note, hidden)
            return found
    raise Outside(node, f"`{ast.unparse(node):.60}` is not a type that poly has, or is not imported", _TYPES)


def _optional(names: Names, node: ast.expr, hidden: Collection[str]) -> Type:
    found = _type(names, unquoted(node), hidden)
    if "." in found.name and not found.may_be_none:
        # What another module's name stands for is not known here, and only a machine can be absent.
        return Type(f"Ref<{found.name}>", may_be_none=True, name=found.name)
    if not found.may_be_none:
        hint = "add a member to the Enum for it, or use a union of dataclasses"
        raise Outside(node, "only a machine, Principal, Content, Key or Items can be `None`", hint)
    return found


def _annotated(names: Names, found: Type, note: ast.expr, hidden: Collection[str]) -> Type:
    match note:
        case ast.Call(function) if names.word(function, hidden) == "Range" and found.text == "int":
            low, high = bounds(names, note, hidden)
            return replace(found, text=f"{low}..{high}", natural=low >= 0)
        case ast.Call(function) if names.word(function, hidden) == "Check" and not found.check:
            keywords_of(note.keywords)
            return replace(found, check=(note,))
        case ast.Constant("internal" | "derived" as mark) if not found.mark:
            return replace(found, mark=str(mark))
    hint = 'write, at most once each, `Range(a, b)` on an int, `Check(…)`, and "internal" or "derived"'
    raise Outside(note, "this annotation has no poly form", hint)


def bounds(names: Names, call: ast.Call, hidden: Collection[str]) -> tuple[int, int]:
    (low, high), _ = arguments(call, 2, "Range(0, 3)")
    return names.whole(low, hidden), names.whole(high, hidden)
