"""Visits the nodes inside a piece of the model."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypeVar

from msgspec.structs import astuple

from polynb.model.types import Data, Map, Record, Type, Union

Node = TypeVar("Node")
_NOT_ENTERED = (Map, Record, Union)


def walk(root: object) -> Iterator[Data]:
    """Each node under `root`, parents first and in source order. Types and values are not entered."""
    stack = [root]
    while stack:
        node = stack.pop()
        if isinstance(node, tuple):
            stack += node[::-1]
        elif isinstance(node, Data) and not isinstance(node, _NOT_ENTERED):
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
