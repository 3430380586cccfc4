"""Counts the evidence for every rule of one machine, in one pass over its episodes."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from polynb.learning.candidates import MOST_LISTED, Example
from polynb.learning.episodes import Step
from polynb.learning.support import places_of, split_at_first

Value = str | bool | None  # None: from before an upgrade, which added the field or took the value away
_MOST_HELD = 50_000  # emissions, over all the shapes that are remembered

# All that the families read of an episode: the kind of each emission, and the state that it leaves.
# Many episodes have one shape, which is then counted once, with a weight.
_Emission = tuple[str, tuple[Value, ...]]
_Shape = tuple[_Emission, ...]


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
        for y, (holding, failing) in self.after.items():
            ys = places.get(y, [])
            late, early = split_at_first(xs, ys)
            holding.add(len(late), late, weight, origin)
            failing.add(len(early), early, weight, origin)
            self.matched[y][len(xs) != len(ys)].add(1, xs + ys, weight, origin)
        for column, tally in enumerate(self.fields.values()):
            tally.add(((shape[place][1][column], place) for place in xs), weight, origin)


class MachineTally:
    def __init__(self, fields: Mapping[str, Sequence[Value]]) -> None:
        self.fields = fields
        self.episodes = 0
        self.kinds: dict[str, KindTally] = {}
        self.risky: set[str] = set()  # an upgrade can give a kind a class, so the others are counted too
        self.unseen = {name: set(values) for name, values in fields.items()}
        self._shapes: dict[_Shape, int] = {}
        self._held = 0

    def add(self, token: str, batches: Iterable[Sequence[Step]]) -> None:
        """One episode, whose steps may be too many to hold at once."""
        self.episodes += 1
        emissions, numbers = [], []
        alike: dict[_Emission, _Emission] = {}
        for steps in batches:
            self._see_states(steps)
            for step in steps:
                for effect in step.effects:
                    if effect.effect_class != "none":
                        self.risky.add(effect.kind)
                    emission = effect.kind, self._state(step.post)
                    emissions.append(alike.setdefault(emission, emission))
                    numbers.append(step.number)
        shape = tuple(emissions)
        times = self._shapes[shape] = self._shapes.get(shape, 0) + 1
        # After that many of one shape, each list that the next could join is full.
        if times <= MOST_LISTED:
            self._count(shape, 1, _Origin(self.episodes, token, numbers))
            self._held += len(shape) if times == 1 else 0
            if self._held > _MOST_HELD:
                self.settle()

    def settle(self) -> None:
        """Counts the episodes that were put off."""
        for shape, times in self._shapes.items():
            if times > MOST_LISTED:
                self._count(shape, times - MOST_LISTED, None)
        self._shapes, self._held = {}, 0

    def _state(self, state: Mapping[str, Any]) -> tuple[Value, ...]:
        return tuple([state[name] if state.get(name) in values else None for name, values in self.fields.items()])

    def _see_states(self, steps: Sequence[Step]) -> None:
        for name, unseen in self.unseen.items():
            if unseen:
                held = [state.get(name) for step in steps for state in (step.pre, step.post)]
                unseen -= {value for value in held if isinstance(value, str | bool)}

    def _count(self, shape: _Shape, weight: int, origin: _Origin | None) -> None:
        places = places_of(kind for kind, _ in shape)
        for kind in places:
            if kind not in self.kinds:
                self._meet(kind)
        for x in places:
            self.kinds[x].add(x, shape, places, weight, origin)

    def _meet(self, kind: str) -> None:
        new = KindTally(self.fields)
        for other, tally in self.kinds.items():
            tally.meet(kind)
            new.meet(other)
        self.kinds[kind] = new
