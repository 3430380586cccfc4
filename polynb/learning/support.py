"""How much evidence a rule needs, and what one run says of `count` and `before`.

A run is the kinds of its intents in order, those of one step in statement order, as path properties read them.
"""

from __future__ import annotations

from bisect import bisect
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
    early = bisect(xs, ys[0]) if ys else len(xs)
    return xs[early:], xs[:early]
