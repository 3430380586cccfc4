"""JSON bodies that remember the number of their taint.

They equal the plain value, so the model's evaluator passes them on and compares them just as the language does.
"""

from __future__ import annotations

from collections.abc import Iterator

from polynb.model.types import Value

Path = tuple[str | int, ...]


class _Content(str):
    taint: int


class _Items(dict[str, Value]):
    taint: int


def marked(body: Value, taint: int) -> Value:
    if body is None or not taint:
        return body
    copy = _Content(body) if isinstance(body, str) else _Items(body)
    copy.taint = taint
    return copy


def marks(value: Value, path: Path = ()) -> Iterator[tuple[Path, int]]:
    if isinstance(value, _Content | _Items):
        yield path, value.taint
    elif isinstance(value, dict | list | tuple):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from marks(inner, (*path, key))


def unmarked(value: Value) -> Value:
    if isinstance(value, dict):
        return {key: unmarked(inner) for key, inner in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(unmarked, value))
    return "".join(value) if isinstance(value, _Content) else value
