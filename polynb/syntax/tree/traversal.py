"""Visiting nodes without knowing their classes."""

from collections.abc import Iterator

from msgspec.structs import astuple

from polynb.syntax.tree.base import Node


def children(node: Node) -> Iterator[Node]:
    """The nodes directly inside `node`, in source order."""
    for value in astuple(node):
        if isinstance(value, Node):
            yield value
        elif isinstance(value, tuple):
            yield from (item for item in value if isinstance(item, Node))


def walk(node: Node) -> Iterator[Node]:
    """`node` and everything inside it, parents first, in source order."""
    pending = [node]
    while pending:
        current = pending.pop()
        yield current
        pending.extend(reversed(list(children(current))))
