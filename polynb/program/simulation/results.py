"""What a handler's result must hold for the `ok` outcome of its effect."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import Any

from polynb.model import types as t
from polynb.program.simulation import samples
from polynb.program.simulation.driving import plain

Parts = Mapping[tuple[str, ...], t.Type]


def what_is_read(parts: Parts, result: Any, sample: Callable[[t.Type], t.Value] | None = None) -> dict[str, Any]:
    """A copy of the parts that `ok(r)` reads. One that is missing or cannot be kept is left out, so it is ill-typed."""
    kept = {}
    for path, type_ in parts.items():
        with suppress(LookupError, TypeError, ValueError, OverflowError):
            kept[path] = sample(type_) if sample else plain(reduce(getitem, path, result))
    return nested(kept)


def with_items(parts: Parts, result: Any, now: int) -> Any:
    def leaf(type_: t.Type, value: t.Value) -> t.Value:
        return samples.as_items(value, now) if isinstance(type_, t.Items) else value

    result = plain(result)
    for path, type_ in parts.items():
        with suppress(LookupError, TypeError):
            inner = reduce(getitem, path[:-1], result)
            inner[path[-1]] = samples.mapped(type_, inner[path[-1]], leaf)
    return result


def nested(values: Mapping[tuple[str, ...], t.Value]) -> dict[str, Any]:
    """From values by their paths to dicts within dicts."""
    whole: dict[str, Any] = {}
    for path, value in values.items():
        reduce(lambda inner, name: inner.setdefault(name, {}), path[:-1], whole)[path[-1]] = value
    return whole
