"""The types of a lowered program. Values are JSON, as docs/architecture.md lists them."""

from __future__ import annotations

from typing import Any, Literal

from msgspec import Struct

Value = Any
State = dict[str, Value]

LARGEST_INTEGER = 2**53 - 1
CERTAIN = 1000


class Data(Struct, frozen=True, tag=True, tag_field="is", omit_defaults=True):
    """Frozen data whose JSON form names its class."""


class Bool(Data, frozen=True):
    pass


class Range(Data, frozen=True):
    low: int
    high: int


class Int(Data, frozen=True):
    pass


class String(Data, frozen=True):
    pass


class Conf(Data, frozen=True):
    """A confidence, held in thousandths."""


class Opaque(Data, frozen=True):
    sort: Literal["Principal", "Content", "Key"]


class Items(Data, frozen=True):
    pass


class Ref(Data, frozen=True):
    machine: str  # qualified: `shop.Order`


class Part(Data, frozen=True):
    name: str
    type: Type


class Constructor(Data, frozen=True):
    name: str
    payload: tuple[Part, ...] = ()


class Union(Data, frozen=True):
    """Also an enum, `Tri` and `Audience`, which have no payloads."""

    name: str
    constructors: tuple[Constructor, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(constructor.name for constructor in self.constructors)


class Record(Data, frozen=True):
    """Also a claims type."""

    name: str
    parts: tuple[Part, ...]


class Map(Data, frozen=True):
    key: Range | Union
    entry: Type

    @property
    def keys(self) -> range | tuple[str, ...]:
        return range(self.key.high + 1) if isinstance(self.key, Range) else self.key.names


Type = Bool | Range | Int | String | Conf | Opaque | Items | Ref | Union | Record | Map


class Check(Data, frozen=True):
    """A `check` clause: a range, or the listed values as written."""

    values: Range | tuple[Value, ...]
    strict: bool = True

    def admits(self, value: Value) -> bool:
        if isinstance(self.values, Range):
            return bool(self.values.low <= value <= self.values.high)
        return value in self.values
