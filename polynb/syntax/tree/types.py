"""Types as they are written, their definitions, and parameters."""

from __future__ import annotations

from typing import Literal

from polynb.syntax.tree.base import Constant, Dotted, Name, Node


class Range(Node, frozen=True):
    """`low..high`, with both ends included."""

    low: int
    high: int


class MapType(Node, frozen=True):
    key: Type
    value: Type


class RefType(Node, frozen=True):
    machine: Dotted


Type = Dotted | Range | MapType | RefType


class Slot(Node, frozen=True):
    name: Name
    type: Type


class EnumDef(Node, frozen=True):
    name: Name
    members: tuple[Name, ...]


class Variant(Node, frozen=True):
    name: Name
    slots: tuple[Slot, ...]


class UnionDef(Node, frozen=True):
    name: Name
    variants: tuple[Variant, ...]


class RecordDef(Node, frozen=True):
    name: Name
    slots: tuple[Slot, ...]


class ClaimsDef(Node, frozen=True):
    name: Name
    slots: tuple[Slot, ...]


TypeDef = EnumDef | UnionDef | RecordDef | ClaimsDef


class Narrowing(Node, frozen=True):
    """A `check` clause. `mode` is None when neither word is written."""

    domain: Range | tuple[Constant, ...]
    mode: Literal["strict", "disclosed"] | None


class Param(Node, frozen=True):
    name: Name
    type: Type
    narrowing: Narrowing | None
