"""Taints: how they join, who may read them, and where they sit in a value."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from polynb.reference.types import CONTENT, ITEMS, Map, Names, Taint, Tainted, Type, Value

LOWEST = Taint()
Classes = Sequence[str | None]  # Lowest first.
UNLISTED: Classes = (None, None)  # A module with no list still knows the lowest class from all above it.


def classes_of(names: Names) -> Classes:
    """A conversation has the classes of its channel's module."""
    if names.channel:
        names = names.modules[names.name.rpartition(".")[0]]
    return tuple(names.audience.variants) or UNLISTED


def owned_by(rank: int, owner: str | None) -> Taint:
    return Taint(rank, owners=(owner,) if owner else ())


def join(taints: Iterable[Taint]) -> Taint:
    whole = LOWEST
    for taint in taints:
        if whole is LOWEST:
            whole = taint
        else:
            everyone = whole.everyone or taint.everyone
            owners = () if everyone else tuple(sorted({*whole.owners, *taint.owners}))
            whole = Taint(max(whole.rank, taint.rank), everyone, owners)
    return whole


def may_read(principal: str | None, rank: int, taint: Taint) -> bool:
    unowned = not (taint.everyone or taint.owners)
    return rank > taint.rank or (rank == taint.rank and unowned) or taint.owners == (principal,)


def holds_taint(kind: Type) -> bool:
    """Only maps can nest a Content or an Items."""
    return holds_taint(kind.value) if isinstance(kind, Map) else kind is CONTENT or kind is ITEMS


def tainted_in(value: Value) -> Iterator[Tainted]:
    if isinstance(value, Tainted):
        yield value
    elif isinstance(value, list | dict):
        for part in value.values() if isinstance(value, dict) else value:
            yield from tainted_in(part)


def taint_of(value: Value) -> Taint:
    return join(held.taint for held in tainted_in(value))


def retainted(value: Value, kind: Type, change: Callable[[Taint], Taint]) -> Value:
    """A copy in which `change` has been applied to each Content and Items."""
    if value is None or not holds_taint(kind):
        return value
    if isinstance(kind, Map):
        if isinstance(value, list):
            return [retainted(entry, kind.value, change) for entry in value]
        return {key: retainted(entry, kind.value, change) for key, entry in value.items()}
    bare, taint = (value.value, change(value.taint)) if isinstance(value, Tainted) else (value, change(LOWEST))
    return bare if taint == LOWEST else Tainted(bare, taint)


def with_taint(value: Value, kind: Type, taint: Taint) -> Value:
    return retainted(value, kind, lambda _: taint)


def crossed(source: Classes, target: Classes, taint: Taint) -> Taint:
    """The taint under another module's list: the lowest class stays so, and an unknown one becomes the highest."""
    if taint.rank == 0:
        return taint
    name = source[taint.rank]
    return taint._replace(rank=target.index(name) if name and name in target else len(target) - 1)
