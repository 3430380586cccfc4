"""Counts the evidence for every rule of one machine, in one pass over its episodes."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from polynb.learning.candidates import MOST_LISTED, Example
from polynb.learning.episodes import Episode
from polynb.learning.support import places_of, split_at_first
from polynb.trust.errors import Refusal

Value = str | bool
_MOST_HELD = 50_000  # emissions, over all the shapes that are remembered

# All that the families read of an episode: the kind of each emission, whether it is an X, and the state that it leaves.
# Many episodes have one shape, which is then counted once, with a weight.
_Shape = tuple[tuple[str, bool, tuple[Value, ...]], ...]


class _Origin(NamedTuple):
    position: int
    token: str
    numbers: Sequence[int]  # the step of each emission


@dataclass
class Side:
    """The evidence for a rule, or against it. `listed` has the first episodes, by their position in the traces."""

    cases: int = 0
    episodes: int = 0
    listed: dict[int, Example] = field(default_factory=dict)

    def add(self, cases: int, places: Iterable[int], weight: int, origin: _Origin | None) -> None:
        if cases:
            self.cases += cases * weight
            self.episodes += weight
            if origin and len(self.listed) < MOST_LISTED:
                self.listed[origin.position] = _example(origin.token, (origin.numbers[place] for place in places))

    def copy(self) -> Side:
        return Side(self.cases, self.episodes, dict(self.listed))


Sides = tuple[Side, Side]  # for, and against


def _example(token: str, steps: Iterable[int]) -> Example:
    return Example(token, tuple(sorted(set(steps))[:MOST_LISTED]))


class FieldTally:
    """The values that the emissions of one kind leave in one field."""

    def __init__(self) -> None:
        self.values: defaultdict[Value, Side] = defaultdict(Side)
        self._episodes: Counter[frozenset[Value]] = Counter()

    def add(self, left: Iterable[tuple[Value, int]], weight: int, origin: _Origin | None) -> None:
        places: defaultdict[Value, list[int]] = defaultdict(list)
        for value, place in left:
            places[value].append(place)
        for value, its in places.items():
            self.values[value].add(len(its), its, weight, origin)
        self._episodes[frozenset(places)] += weight

    def among(self, values: Collection[Value]) -> Side:
        sides = [side for value, side in self.values.items() if value in values]
        listed = {}
        for position in sorted({position for side in sides for position in side.listed})[:MOST_LISTED]:
            parts = [side.listed[position] for side in sides if position in side.listed]
            listed[position] = _example(parts[0].episode, (step for part in parts for step in part.steps))
        episodes = sum(count for left, count in self._episodes.items() if not left.isdisjoint(values))
        return Side(sum(side.cases for side in sides), episodes, listed)


class KindTally:
    """The evidence on one kind X."""

    def __init__(self, fields: Iterable[str]) -> None:
        self.emissions, self.episodes = Side(), Side()
        self.once: Sides = Side(), Side()
        self.after: dict[str, Sides] = {}
        self.matched: dict[str, Sides] = {}
        self.fields = {name: FieldTally() for name in fields}

    def meet(self, y: str) -> None:
        """No episode so far had a Y, so each counts against both of its rules."""
        self.after[y] = Side(), self.emissions.copy()
        self.matched[y] = Side(), self.episodes.copy()

    def add(self, x: str, shape: _Shape, places: Mapping[str, list[int]], weight: int, origin: _Origin | None) -> None:
        xs = places[x]
        self.emissions.add(len(xs), xs, weight, origin)
        self.episodes.add(1, xs, weight, origin)
        self.once[len(xs) != 1].add(1, xs, weight, origin)
        for y, sides in self.after.items():
            ys = places.get(y, [])
            for side, part in zip(sides, split_at_first(xs, ys), strict=True):
                side.add(len(part), part, weight, origin)
            self.matched[y][len(xs) != len(ys)].add(1, xs + ys, weight, origin)
        for column, tally in enumerate(self.fields.values()):
            tally.add(((shape[place][2][column], place) for place in xs), weight, origin)


class MachineTally:
    def __init__(self, fields: Mapping[str, Sequence[Value]]) -> None:
        self.fields = fields
        self.episodes = 0
        self.risky: dict[str, KindTally] = {}
        self.seen: dict[str, set[Value]] = {name: set() for name in fields}
        self._kinds: dict[str, bool] = {}
        self._shapes: dict[_Shape, int] = {}
        self._held = 0

    def add(self, episode: Episode) -> None:
        self.episodes += 1
        self._see_states(episode)
        emissions, numbers = [], []
        for step in episode.steps:
            if step.effects:
                state = tuple([step.post[name] for name in self.fields])
                for effect in step.effects:
                    emissions.append((effect.kind, effect.effect_class != "none", state))
                    numbers.append(step.number)
        shape = tuple(emissions)
        times = self._shapes[shape] = self._shapes.get(shape, 0) + 1
        # After that many of one shape, each list that the next could join is full.
        if times <= MOST_LISTED:
            self._count(shape, 1, _Origin(self.episodes, episode.instance, numbers))
            self._held += len(shape) if times == 1 else 0
            if self._held > _MOST_HELD:
                self.settle()

    def settle(self) -> None:
        """Counts the episodes that were put off."""
        for shape, times in self._shapes.items():
            if times > MOST_LISTED:
                self._count(shape, times - MOST_LISTED, None)
        self._shapes, self._held = {}, 0

    def _see_states(self, episode: Episode) -> None:
        for name, seen in self.seen.items():
            try:
                values = {step.post[name] for step in episode.steps} | {step.pre[name] for step in episode.steps}
            except (KeyError, TypeError):
                raise Refusal(f"a state lacks a value of the field {name!r:.80}") from None
            if not values <= seen:
                if not values.issubset(self.fields[name]):
                    raise Refusal(f"the field {name!r:.80} has a value that the header does not list")
                seen |= values

    def _count(self, shape: _Shape, weight: int, origin: _Origin | None) -> None:
        for kind, risky, _ in shape:
            if self._kinds.get(kind) != risky:
                self._meet(kind, risky)
        places = places_of(kind for kind, _, _ in shape)
        for x in places.keys() & self.risky.keys():
            self.risky[x].add(x, shape, places, weight, origin)

    def _meet(self, kind: str, risky: bool) -> None:
        if kind in self._kinds:
            raise Refusal(f"the kind {kind!r:.80} has the class `none` in one place and not in another")
        for tally in self.risky.values():
            tally.meet(kind)
        if risky:
            self.risky[kind] = KindTally(self.fields)
            for other in self._kinds:
                self.risky[kind].meet(other)
        self._kinds[kind] = risky
