"""The columns of a decision table: each place within a fact that the policies read, and the values that it takes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from polynb.model.classes import COMPARISONS
from polynb.model.domains import assemble
from polynb.model.gate import UNKNOWN
from polynb.model.modules import Model
from polynb.model.plans import TooLarge
from polynb.model.policies import AGES, Bundle, Fact, Fixed, Operation, Term, machine_read
from polynb.model.proposals import Proposal
from polynb.model.types import CERTAIN, Bool, Conf, Int, Items, Map, Opaque, Range, Record, String, Type, Union, Value
from polynb.model.walk import find, parts_of

MOST_COLUMNS = 200
PRESENCES = ("step.claims", "lineage.origin")
_MOST_VALUES = 400_000
_LONGEST_LISTED_RANGE = 4096
_NEVER_NEGATIVE = ("effect.items.count", "effect.items.age", *AGES)


class Place(NamedTuple):
    """A fact, or a constant field or entry inside it."""

    key: str
    path: tuple[str | int, ...] = ()

    def overlaps(self, other: Place) -> bool:
        return self.key == other.key and all(a == b for a, b in zip(self.path, other.path, strict=False))


class Column(NamedTuple):
    place: Place
    name: str
    values: tuple[Value, ...]  # the last is UNKNOWN
    weights: tuple[int, ...]  # above 1 where a value stands for the numbers up to the next
    type: Type
    sampled: bool  # it has no finite domain, and no constants cut it into classes


def place_of(term: Term) -> Place | None:
    match term:
        case Fact(key):
            return Place(key)
        case Operation("at", (whole, Fixed(step))) if outer := place_of(whole):
            return Place(outer.key, (*outer.path, step))
    return None


class Uses:
    """How some conditions use each place: with which `constants` they compare it, and whether it is `free` of those."""

    def __init__(self, conditions: Sequence[Term]) -> None:
        self.constants = defaultdict[Place, list[Value]](list)
        self.free: dict[Place, list[Value]] = {}  # with the constants of the conditions in which it is so
        for condition in conditions:
            self._note(condition, [each.value for each in find(condition, Fixed)])

    def _note(self, term: Term, nearby: list[Value]) -> None:
        if place := place_of(term):
            self.constants.setdefault(place, [])
            self.free.setdefault(place, []).extend(nearby)
        elif isinstance(term, Operation):
            varying = [operand for operand in term.operands if not isinstance(operand, Fixed)]
            tests = term.operator in (*COMPARISONS, "in", "unknown")
            if tests and len(varying) == 1 and (place := place_of(varying[0])):
                self.constants[place] += [operand.value for operand in term.operands if isinstance(operand, Fixed)]
            else:
                for operand in varying:
                    self._note(operand, nearby)


def owner_of(key: str) -> str:
    """What the fact belongs to. It is absent where its owner is."""
    if key in AGES:
        return "step.claims"
    if key.startswith(("machine(", "decision(")):
        return key.partition(").")[0] + ")"
    return next((name for name in PRESENCES if key.startswith(f"{name}.")), key)


def is_fixed(key: str, proposals: Sequence[Proposal]) -> bool:
    """Whether the proposal alone decides the fact."""
    return key.startswith(("proposal.", "effect.", "send.")) and not any(key in each.varying for each in proposals)


def columns_of(model: Model, bundle: Bundle, conditions: Sequence[Term], proposals: Sequence[Proposal]) -> list[Column]:
    """In the order of first use, with those of one owner together."""
    uses, types = Uses(conditions), dict(bundle.types)
    scalars: dict[Place, tuple[str, Type]] = {}
    for read in uses.constants:
        if not is_fixed(read.key, proposals):
            scalars |= _scalars(Place(read.key), read.key, types.get(read.key, Bool()), read)
        if len(scalars) > MOST_COLUMNS:
            raise TooLarge(f"its policies read more than {MOST_COLUMNS} facts")
    domains = _Domains(model, uses, proposals, {place: type_ for place, (_, type_) in scalars.items()})
    owners = list(dict.fromkeys(owner_of(place.key) for place in scalars))
    ordered = sorted(scalars, key=lambda place: owners.index(owner_of(place.key)))
    return [domains.column(place, *scalars[place]) for place in ordered]


def _scalars(place: Place, name: str, type_: Type, read: Place) -> Iterator[tuple[Place, tuple[str, Type]]]:
    """The places at or below `place` that `read` covers and that are neither records nor maps."""
    if not place.overlaps(read):
        return
    if isinstance(type_, Record):
        for part in type_.parts:
            yield from _scalars(Place(place.key, (*place.path, part.name)), f"{name}.{part.name}", part.type, read)
    elif isinstance(type_, Map):
        for key in type_.keys:
            yield from _scalars(Place(place.key, (*place.path, key)), f"{name}[{key}]", type_.entry, read)
    else:
        yield place, (name, type_)


class _Domains:
    def __init__(self, model: Model, uses: Uses, proposals: Sequence[Proposal], types: dict[Place, Type]) -> None:
        self._model, self._uses, self._proposals, self._types = model, uses, proposals, types

    def column(self, place: Place, name: str, type_: Type) -> Column:
        declared = self._declared(place)
        type_ = declared if isinstance(declared, Range) else type_
        constants, free = list(self._constants(place)), self._is_free(place)
        values: Sequence[Value]
        weights: list[int] = []
        if isinstance(declared, tuple):
            values = declared
        elif isinstance(type_, Int):
            nearby = [each for read, its in self._uses.free.items() if read.overlaps(place) for each in its]
            numbers = _around([*constants, *nearby, *[0] * free]) or [0]
            values = [each for each in numbers if each >= 0 or place.key not in _NEVER_NEGATIVE] or [0]
        elif isinstance(type_, Conf):
            values = [each for each in _around(constants) if 0 <= each <= CERTAIN] or [0]
        elif isinstance(type_, String):
            values = self._strings() if free else [*constants, _other(1)]
        elif isinstance(type_, Range) and type_.high - type_.low >= _LONGEST_LISTED_RANGE and not free:
            values = sorted({type_.low, type_.high, *(n for n in _around(constants) if type_.low < n < type_.high)})
            weights = [after - value for value, after in zip(values, [*values[1:], type_.high + 1], strict=True)]
        else:
            values = self._whole(type_, name)
        if isinstance(type_, String):
            values = list(dict.fromkeys(values))
        sampled = free and isinstance(type_, Int) and declared is None
        return Column(place, name, (*values, UNKNOWN), (*(weights or [1] * len(values)), 1), type_, sampled)

    def _constants(self, place: Place) -> Iterator[Value]:
        for read, constants in self._uses.constants.items():
            for value in constants if read.overlaps(place) else ():
                for step in place.path[len(read.path) :]:
                    value = value[step]
                yield value

    def _is_free(self, place: Place) -> bool:
        return any(read.overlaps(place) for read in self._uses.free)

    def _declared(self, place: Place) -> Range | tuple[Value, ...] | None:
        """The domain, where it is not that of the fact's type."""
        if place.key in PRESENCES:
            return (True,)
        if words := [word for each in self._proposals for word in each.varying.get(place.key) or ()]:
            return tuple(words)
        if any(each.varying.get(place.key) == () for each in self._proposals):
            return ()
        if not place.path and (read := machine_read(place.key)):
            check = next(field.check for field in self._model.machines[read[0]].fields if field.name == read[1])
            return check.values if check and check.strict else None
        return None

    def _strings(self) -> list[str]:
        """Strings that are compared with each other share their values, and each can differ from all the rest."""
        named = list(chain(*self._uses.constants.values(), *self._uses.free.values()))
        linked = [place for place, type_ in self._types.items() if isinstance(type_, String) and self._is_free(place)]
        for place in self._uses.free:
            declared = self._declared(place)
            named += [*(declared if isinstance(declared, tuple) else ())]
            named += [each.facts.get(place.key) for each in self._proposals]
        return [*(word for word in named if isinstance(word, str)), *map(_other, range(1, len(linked) + 1))]

    def _whole(self, type_: Type, name: str) -> Sequence[Value]:
        compared = sum(other == type_ and self._is_free(place) for place, other in self._types.items())
        names = range(1, max(1, compared) + 1)
        match type_:
            case Bool():
                return False, True
            case Range():
                _require_listable(type_.high - type_.low + 1, name)
                return range(type_.low, type_.high + 1)
            case Union():
                return [
                    assemble(type_, parts, each.name)
                    for each in type_.constructors
                    for parts in self._crossed([part.type for part in each.payload], name)
                ]
            case Record() | Map():
                inner = list(parts_of(type_).values()) if isinstance(type_, Record) else [type_.entry] * len(type_.keys)
                return [assemble(type_, parts) for parts in self._crossed(inner, name)]
            case Items():
                counts = range(max(module.item_limit for module in self._model.modules) + 1)
                return [None, *({"name": f"i{number}", "count": count} for number in names for count in counts)]
            case Conf():
                return range(CERTAIN + 1)
            case Int() | String():
                raise TooLarge(f"`{name}` holds an `int` or a `string` that has no finite domain")
        prefix = type_.sort[0].lower() if isinstance(type_, Opaque) else f"{type_.machine.rpartition('.')[2]}#"
        return [None, *(f"{prefix}{number}" for number in names)]

    def _crossed(self, types: Sequence[Type], name: str) -> list[list[Value]]:
        rows: list[list[Value]] = [[]]
        for type_ in types:
            values = self._whole(type_, name)
            _require_listable(len(rows) * len(values), name)
            rows = [[*row, value] for row in rows for value in values]
        return rows


def _around(constants: Sequence[Value]) -> list[int]:
    return sorted({each + offset for each in constants if type(each) is int for offset in (-1, 0, 1)})


def _other(number: int) -> str:
    return "(any other)" if number == 1 else f"(other {number})"


def _require_listable(count: int, name: str) -> None:
    if count > _MOST_VALUES:
        raise TooLarge(f"`{name}` would take more than {_MOST_VALUES:,} values")
