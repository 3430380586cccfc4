"""poly values whose leaves are engine expressions.

A record, an Items and a union with payloads are dicts; such a union keeps its constructor's number under "$".
In a flow search a Content is a dict too, and it and an Items keep their taint under "$taint".
A map is a function of its key, so that one entry of a field is read with one indexed load.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from polynb.engine import ir
from polynb.engine.ir import Expr

TAG, TAINT = "$", "$taint"


class Entries(NamedTuple):
    size: int
    at: Callable[[Expr], Symbolic]

    def all(self) -> list[Symbolic]:
        return [self.at(ir.lift(key)) for key in range(self.size)]


Symbolic = Expr | dict[str, "Symbolic"] | Entries


def listed(entries: Sequence[Symbolic]) -> Entries:
    return Entries(len(entries), lambda key: choose(key, entries))


def scalar(value: Symbolic) -> Expr:
    assert isinstance(value, Expr)
    return value


def part(value: Symbolic, name: str) -> Symbolic:
    assert isinstance(value, dict)
    return value[name]


def entry(value: Symbolic, key: Expr) -> Symbolic:
    assert isinstance(value, Entries)
    return value.at(ir.clamp(key, 0, value.size - 1))


def tag_of(value: Symbolic) -> Expr:
    return scalar(value[TAG] if isinstance(value, dict) else value)


def flatten(value: Symbolic) -> Iterator[Expr]:
    if isinstance(value, Expr):
        yield value
    else:
        for inner in value.values() if isinstance(value, dict) else value.all():
            yield from flatten(inner)


def transform(value: Symbolic, change: Callable[[Expr], Expr]) -> Symbolic:
    """Applies `change` to each leaf, in the order of `flatten`."""
    if isinstance(value, Expr):
        return change(value)
    if isinstance(value, dict):
        return {name: transform(inner, change) for name, inner in value.items()}
    return listed([transform(inner, change) for inner in value.all()])


def choose(index: Expr, options: Sequence[Symbolic]) -> Symbolic:
    first = options[index.low]
    if index.fixed:
        return first
    if isinstance(first, Expr):
        return ir.pick(index, [scalar(option) for option in options])
    if isinstance(first, dict):
        return {name: choose(index, [part(option, name) for option in options]) for name in first}
    return Entries(first.size, lambda key: choose(index, [entry(option, key) for option in options]))


def same(left: Symbolic, right: Symbolic) -> Expr:
    """Payloads that a constructor lacks hold one fixed filler, so equal values have equal leaves. Taints aside."""
    return ir.all_of(ir.equal(a, b) for a, b in zip(_seen(left), _seen(right), strict=True))


def _seen(value: Symbolic) -> Iterator[Expr]:
    if isinstance(value, Expr):
        yield value
    elif isinstance(value, dict):
        yield from (leaf for name, inner in value.items() if name != TAINT for leaf in _seen(inner))
    else:
        yield from (leaf for inner in value.all() for leaf in _seen(inner))


def bodies_in(value: Symbolic) -> Iterator[dict[str, Symbolic]]:
    """Each part that has a taint, in the order of `flatten`."""
    if isinstance(value, dict) and TAINT in value:
        yield value
    elif not isinstance(value, Expr):
        for inner in value.values() if isinstance(value, dict) else value.all():
            yield from bodies_in(inner)


def taints_in(value: Symbolic) -> list[Expr]:
    return [scalar(body[TAINT]) for body in bodies_in(value)]


def with_taints(value: Symbolic, taint_of: Callable[[Expr, Expr], Expr]) -> Symbolic:
    """Gives each body, in order, a new taint. `taint_of` is told the body's name, 0 for `none`, and its taint."""
    if isinstance(value, Expr):
        return value
    if isinstance(value, Entries):
        return listed([with_taints(inner, taint_of) for inner in value.all()])
    if TAINT in value:
        return value | {TAINT: taint_of(scalar(value["name"]), scalar(value[TAINT]))}
    return {name: with_taints(inner, taint_of) for name, inner in value.items()}
