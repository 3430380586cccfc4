"""Compares JSON with what is expected of it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from polynb.reference.types import Data, Value, encode, only
from polynb.syntax import tree

Line = TypeVar("Line")
LONGEST_QUOTE = 80


class Logic:
    """Any expression or body. It is compared elsewhere, by running it."""


LOGIC = Logic()


class Described(dict[str, Value]):
    """An object of the class `kind`. It may hold more, such as the `node` that names its place in the source."""

    def __init__(self, kind: str, /, **parts: Value) -> None:
        super().__init__({"is": kind, **parts})


class Unordered(NamedTuple):
    """A list whose order means nothing. `keys` names the parts that tell its objects or pairs apart, if any do."""

    keys: str
    items: Sequence[Value]

    def identity(self, item: Value) -> str:
        parts = {str(position): part for position, part in enumerate(item)} if isinstance(item, list) else item
        if self.keys and isinstance(parts, dict):
            return " ".join(str(parts[key]) for key in self.keys.split() if key in parts)
        return item if isinstance(item, str) else encode(item).decode()


def members(values: Iterable[Value]) -> Unordered:
    return Unordered("", list(dict.fromkeys(values)))


def logic(node: tree.Node | None) -> Logic | None:
    return None if node is None else LOGIC


def line_of(kind: type[Line], lines: Iterable[object]) -> Line | None:
    return next(iter(only(kind, lines)), None)


def said(kind: type, lines: Iterable[object], part: str, default: Value = None) -> Value:
    """The plain value of one part of the line of this kind, or the default if either is left out."""
    return plain(getattr(line_of(kind, lines), part, None), default)


def plain(node: object, default: Value = None) -> Value:
    match node:
        case None:
            return default
        case tree.Name() | tree.Dotted():
            return node.text
        case tree.String(value) | tree.Int(value) | tree.Duration(value):
            return value
        case tuple():
            return [plain(item) for item in node]
    return node


def departures(held: Value, expected: Value, place: tuple[str, ...] = ()) -> Iterator[str]:
    """How `held` differs from `expected`, each in words that say where."""
    if isinstance(expected, dict) and type(held) is dict:
        if isinstance(expected, Described) and held.get("is") != expected["is"]:
            yield from departures(held.get("is"), expected["is"], (*place, "is"))
        else:
            yield from _by_key(held, expected, place)
    elif isinstance(expected, Unordered) and type(held) is list:
        by_identity = {expected.identity(item): item for item in held}
        if len(by_identity) < len(held):
            yield f"{_where(place)} has an entry twice"
        yield from _by_key(by_identity, {expected.identity(item): item for item in expected.items}, place)
    elif type(expected) is list and type(held) is list:
        if len(held) != len(expected):
            yield f"{_where(place)} has {len(held)} entries, but the source gives {len(expected)}"
            return
        for position, (item, wanted) in enumerate(zip(held, expected, strict=True)):
            name = wanted.get("name") if isinstance(wanted, Described) else None
            yield from departures(item, wanted, (*place, name or str(position)))
    elif not (held is not None if expected is LOGIC else type(held) is type(expected) and held == expected):
        yield f"{_where(place)} is {_quoted(held)}, but the source gives {_quoted(expected)}"


def _by_key(held: Data, expected: Data, place: tuple[str, ...]) -> Iterator[str]:
    for key, wanted in expected.items():
        if key not in held:
            yield f"{_where(place)} lacks `{key}`"
        elif type(held[key]) is not str or held[key] != wanted:  # Most are equal strings, and need no call.
            yield from departures(held[key], wanted, (*place, key))
    if not isinstance(expected, Described):
        yield from (f"{_where(place)} has `{key}`, which the source does not" for key in held if key not in expected)


def _where(place: tuple[str, ...]) -> str:
    return f"`{'/'.join(place[1:] or place)}`" if place else "the whole"


def _quoted(value: Value) -> str:
    if isinstance(value, dict | Logic):
        return "an object"
    if isinstance(value, list | Unordered):
        return "a list"
    text = encode(value).decode()
    return text if len(text) <= LONGEST_QUOTE else f"{text[:LONGEST_QUOTE]}…"
