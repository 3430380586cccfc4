"""How much evidence a rule needs, and what one run says of `count` and `before`.

A run is the kinds of its intents in order, those of one step in statement order, as path properties read them.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fractions import Fraction

from msgspec import Struct

LEAST_CASES = 5


class Support(Struct, frozen=True):
    holds: int
    of: int

    def reaches(self, least: Fraction) -> bool:
        return self.of >= LEAST_CASES and self.holds >= least * self.of


def places_of(kinds: Iterable[str]) -> dict[str, list[int]]:
    places: dict[str, list[int]] = {}
    for place, kind in enumerate(kinds):
        places.setdefault(kind, []).append(place)
    return places


def split_at_first(xs: Sequence[int], ys: Sequence[int]) -> tuple[Sequence[int], Sequence[int]]:
    """The places of X that come after a Y, and those that do not."""
    early = [place for place in xs if not ys or place < ys[0]]
    return xs[len(early) :], early


def at_most_one(runs: Iterable[Sequence[str]], x: str) -> Support:
    """Of the runs with X, those with one only."""
    counts = [count for run in runs if (count := run.count(x))]
    return Support(counts.count(1), len(counts))


def before(runs: Iterable[Sequence[str]], y: str, x: str) -> Support:
    """Of the emissions of X, those after a Y."""
    splits = [split_at_first(places.get(x, ()), places.get(y, ())) for places in map(places_of, runs)]
    return Support(sum(len(late) for late, _ in splits), sum(len(late) + len(early) for late, early in splits))
