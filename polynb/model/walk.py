"""Visits the nodes inside a piece of the model."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, TypeVar

from msgspec.structs import astuple

from polynb.model.types import Data, Map, Record, Type, Union

Node = TypeVar("Node")
_NOT_ENTERED = (Map, Record, Union)


class _Kinds(dict[type, type | None]):
    """`tuple` or `Data` for each class that is entered. Asking a Struct's class anew each time is most of a walk."""

    def __missing__(self, class_: type) -> type | None:
        entered = (kind for kind in (tuple, Data) if issubclass(class_, kind) and not issubclass(class_, _NOT_ENTERED))
        return self.setdefault(class_, next(entered, None))


_KINDS = _Kinds()


def walk(root: object) -> Iterator[Data]:
    """Each node under `root`, parents first and in source order. Types and values are not entered."""
    stack: list[Any] = [root]
    while stack:
        if (kind := _KINDS[type(node := stack.pop())]) is tuple:
            stack += node[::-1]
        elif kind:
            yield node
            stack += astuple(node)[::-1]


def find(root: object, kind: type[Node]) -> Iterator[Node]:
    return (node for node in walk(root) if isinstance(node, kind))


def parts_of(type_: Record | Union) -> dict[str, Type]:
    """A record's fields, or a union's payload fields, which constructors share by name."""
    if isinstance(type_, Record):
        return {part.name: part.type for part in type_.parts}
    return {part.name: part.type for constructor in type_.constructors for part in constructor.payload}


def leaves(type_: Type, copies: int = 1) -> Iterator[tuple[Type, int]]:
    """The types that `type_` bottoms out in, each with the number of its places."""
    if isinstance(type_, Map):
        yield from leaves(type_.entry, copies * len(type_.keys))
    elif isinstance(type_, Record | Union):
        for part in parts_of(type_).values():
            yield from leaves(part, copies)
    else:
        yield type_, copies
