"""Gives a tree the spans of the source from which its text was generated."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import asdict, replace

from polynb import syntax
from polynb.compiler.source import Source
from polynb.diagnostics import Diagnostic, Span
from polynb.syntax import tree


def parsed_in_place(source: Source) -> tuple[tree.Module | None, tuple[Diagnostic, ...]]:
    root, errors = syntax.parse_around_refusals(source.text)
    if (located := source.located) is None:
        return root, errors
    return root and _moved(root, located), tuple(replace(each, span=located(each.span)) for each in errors)


def _moved(root: tree.Module, located: Callable[[Span], Span]) -> tree.Module:
    moved: dict[int, Any] = {}

    def new(value: object) -> object:
        if isinstance(value, tuple):
            return tuple(map(new, value))
        return moved[id(value)] if isinstance(value, tree.Node) else value

    for node in reversed(list(tree.walk(root))):
        fields: dict[str, Any] = {name: new(value) for name, value in asdict(node).items()}
        moved[id(node)] = type(node)(**fields | {"span": located(node.span)})
    module: tree.Module = moved[id(root)]
    return module
