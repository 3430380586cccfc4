"""Numbers the values of each type, and reads the numbers back as JSON."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache

from polynb.encoding.marks import marked
from polynb.encoding.symbolic import TAG, TAINT, Entries, Symbolic, entry, flatten, listed, part, same, scalar
from polynb.engine import ir
from polynb.engine.ir import Expr
from polynb.model.domains import Environment, assemble
from polynb.model.machines import Parameter
from polynb.model.representatives import Sort
from polynb.model.types import (
    CERTAIN,
    Bool,
    Check,
    Conf,
    Int,
    Items,
    Map,
    Opaque,
    Range,
    Record,
    Ref,
    String,
    Type,
    Union,
    Value,
)
from polynb.model.values import constructor_of
from polynb.model.walk import parts_of

Path = tuple[str, ...]
# Makes the leaf at a path, given its bounds, the number of its copies, and which copy it is.
LeafMaker = Callable[[Path, Range, int, Expr], Expr]
Decoder = Callable[[Iterator[int]], Value]

_UNNAMED = 1  # the name of Items that are only counted; `none` is 0 and `i1` is 2
_CONTENT = Opaque("Content")


class Codec:
    """`none` is 0 in each type that has it. Strings are numbered as they are met.

    With `top_taint`, each Content and Items has one more leaf, for its taint.
    """

    def __init__(
        self,
        counts: Mapping[Sort, int],
        item_limit: int,
        addresses: Callable[[str], list[str]],
        top_taint: int | None = None,
    ) -> None:
        self._taint: dict[str, Type] = {} if top_taint is None else {TAINT: Range(0, top_taint)}
        self._counts, self._item_limit, self.addresses = counts, item_limit, cache(addresses)
        self._lowest = dict.fromkeys(self._taint, ir.FALSE)
        self._strings, self._texts = {"": 0}, [""]

    def number(self, text: str) -> int:
        if text not in self._strings:
            self._strings[text] = len(self._texts)
            self._texts.append(text)
        return self._strings[text]

    def bounds(self, type_: Type, check: Check | None = None) -> Range:
        """Of a type that is one leaf."""
        if check and isinstance(check.values, Range):
            return check.values
        if check and isinstance(check.values, tuple):
            numbers = [self._encode(type_, value) for value in check.values]
            return Range(min(numbers), max(numbers))
        match type_:
            case Range():
                return type_
            case Bool():
                return Range(0, 1)
            case Conf():
                return Range(0, CERTAIN)
            case Union():
                return Range(0, len(type_.constructors) - 1)
            case Opaque():
                return Range(0, self._counts.get(type_, 0))
            case Ref():
                return Range(0, len(self.addresses(type_.machine)))
        return Range(0, 0)

    def build(
        self, type_: Type, check: Check | None, leaf: LeafMaker, path: Path = (), copies: int = 1, at: Expr = ir.FALSE
    ) -> Symbolic:
        """A value of the type. All entries of a map share a path, and differ in which copy they are."""
        if isinstance(type_, Map):
            size, inner = len(type_.keys), type_.entry
            return Entries(size, lambda key: self.build(inner, None, leaf, path, copies * size, at * size + key))
        parts = self._parts(type_)
        if not parts:
            return leaf(path, self.bounds(type_, check), copies, at)
        return {name: self.build(inner, None, leaf, (*path, name), copies, at) for name, inner in parts.items()}

    def _parts(self, type_: Type) -> dict[str, Type]:
        if isinstance(type_, Items):
            names = Range(0, _UNNAMED + self._counts.get(type_, 0))
            return {"name": names, "count": Range(0, self._item_limit), **self._taint}
        if self._taint and type_ == _CONTENT:
            return {"name": self.bounds(type_), **self._taint}
        if isinstance(type_, Union) and (payloads := parts_of(type_)):
            return {TAG: self.bounds(type_), **payloads}
        return parts_of(type_) if isinstance(type_, Record) else {}

    def compose(self, type_: Record | Map | Union, parts: list[Symbolic], constructor: str | None) -> Symbolic:
        if isinstance(type_, Map):
            return listed(parts)
        if isinstance(type_, Record):
            return {field.name: value for field, value in zip(type_.parts, parts, strict=True)}
        number = type_.names.index(constructor)
        filler = self.build(type_, None, lambda path, bounds, copies, at: ir.lift(bounds.low))
        if not isinstance(filler, dict):
            return ir.lift(number)
        payload = {field.name: value for field, value in zip(type_.constructors[number].payload, parts, strict=True)}
        return filler | {TAG: ir.lift(number)} | payload

    def constant(self, type_: Type, value: Value) -> Symbolic:
        match type_:
            case Map():
                return listed([self.constant(type_.entry, value[key]) for key in type_.keys])
            case Record():
                return {field.name: self.constant(field.type, value[field.name]) for field in type_.parts}
            case Union():
                name = constructor_of(value)
                payload = type_.constructors[type_.names.index(name)].payload
                return self.compose(type_, [self.constant(field.type, value[field.name]) for field in payload], name)
            case Items():
                name = _UNNAMED + int(value.get("name", "i0")[1:]) if value else 0
                return {"name": ir.lift(name), "count": ir.lift(value["count"] if value else 0), **self._lowest}
            case Opaque("Content") if self._taint:
                return {"name": ir.lift(self._encode(type_, value)), **self._lowest}
        return ir.lift(self._encode(type_, value))

    def _encode(self, type_: Type, value: Value) -> int:
        match type_:
            case _ if value is None:
                return 0
            case String():
                return self.number(value)
            case Union():
                return type_.names.index(value)
            case Opaque():
                return int(value[1:])
            case Ref():
                return self.addresses(type_.machine).index(value) + 1
        return int(value)

    def decode(self, type_: Type, leaves: Iterator[int]) -> Value:
        return self.decoder(type_)(leaves)

    def decoder(self, type_: Type) -> Decoder:
        """A function that consumes the leaves of one value, in the order of `flatten`."""
        if isinstance(type_, Map):
            decode_entry, keys = self.decoder(type_.entry), type_.keys
            return lambda leaves: assemble(type_, [decode_entry(leaves) for _ in keys])
        if parts := [(name, self.decoder(inner)) for name, inner in self._parts(type_).items()]:
            return lambda leaves: _from_parts(type_, {name: decode(leaves) for name, decode in parts})
        values: Sequence[Value]
        match type_:
            case Union():
                values = type_.names
            case Bool():
                values = (False, True)
            case String():
                values = self._texts
            case Ref():
                values = (None, *self.addresses(type_.machine))
            case Opaque():
                return lambda leaves: f"{type_.sort[0].lower()}{number}" if (number := next(leaves)) else None
            case _:
                return next
        return lambda leaves: values[next(leaves)]

    def numbers(self, type_: Type, value: Value) -> list[int]:
        return [leaf.low for leaf in flatten(self.constant(type_, value))]

    def with_references(self, type_: Type, value: Symbolic, change: Callable[[str, Expr], Expr]) -> Symbolic:
        """The value with each Ref changed, given the machine that it names."""
        if isinstance(type_, Ref):
            return change(type_.machine, scalar(value))
        if isinstance(type_, Map):
            assert isinstance(value, Entries)
            return listed([self.with_references(type_.entry, inner, change) for inner in value.all()])
        if isinstance(value, dict):
            return {
                name: self.with_references(inner, value[name], change) for name, inner in self._parts(type_).items()
            }
        return value

    def references(self, type_: Type, value: Symbolic) -> list[tuple[str, Expr]]:
        found = []

        def note(machine: str, reference: Expr) -> Expr:
            found.append((machine, reference))
            return reference

        self.with_references(type_, value, note)
        return found

    def in_type(self, type_: Type, value: Symbolic) -> Expr:
        """Only a range can be left, at any depth."""
        if isinstance(type_, Range):
            return ir.between(scalar(value), type_.low, type_.high)
        if isinstance(type_, Map):
            assert isinstance(value, Entries)
            return ir.all_of(self.in_type(type_.entry, inner) for inner in value.all())
        parts = parts_of(type_) if isinstance(type_, Record | Union) else {}
        return ir.all_of(self.in_type(inner, part(value, name)) for name, inner in parts.items())

    def deliverable(self, parameter: Parameter, value: Symbolic) -> Expr:
        strict = parameter.check if parameter.check and parameter.check.strict else None
        return self.in_type(parameter.type, value) & self.in_check(parameter.type, strict, value)

    def narrowed(self, parameter: Parameter, value: Symbolic) -> Symbolic:
        """A deliverable value, with the bounds that this gives its ranges."""
        if parameter.check and parameter.check.strict and isinstance(parameter.type, Int | Range):
            bounds = self.bounds(parameter.type, parameter.check)
            return ir.clamp(scalar(value), bounds.low, bounds.high)
        return self._narrowed(parameter.type, value)

    def _narrowed(self, type_: Type, value: Symbolic) -> Symbolic:
        if isinstance(type_, Range):
            return ir.clamp(scalar(value), type_.low, type_.high)
        if isinstance(type_, Map):
            return Entries(len(type_.keys), lambda key: self._narrowed(type_.entry, entry(value, key)))
        parts = parts_of(type_) if isinstance(type_, Record | Union) else {}
        if isinstance(value, dict):
            return value | {name: self._narrowed(inner, value[name]) for name, inner in parts.items()}
        return value

    def in_check(self, type_: Type, check: Check | None, value: Symbolic) -> Expr:
        if check is None:
            return ir.TRUE
        if isinstance(check.values, Range):
            return ir.between(scalar(value), check.values.low, check.values.high)
        if isinstance(value, Expr):
            return ir.one_of(value, (self._encode(type_, option) for option in check.values))
        return ir.any_of(same(value, self.constant(type_, option)) for option in check.values)


def _from_parts(type_: Type, parts: dict[str, Value]) -> Value:
    if isinstance(type_, Union):
        option = type_.constructors[parts[TAG]]
        return assemble(type_, [parts[field.name] for field in option.payload], option.name)
    if isinstance(type_, Items):
        name = {"name": f"i{parts['name'] - _UNNAMED}"} if parts["name"] > _UNNAMED else {}
        return marked(name | {"count": parts["count"]} if parts["name"] else None, parts.get(TAINT, 0))
    if isinstance(type_, Opaque):
        return marked(f"c{parts['name']}" if parts["name"] else None, parts[TAINT])
    return parts


def shared_codec(
    environments: list[Environment], addresses: Callable[[str], list[str]], top_taint: int | None = None
) -> Codec:
    """For machines that exchange values: each has room for the representatives of all."""
    counts: Counter[Sort] = Counter()
    for environment in environments:
        counts |= Counter(environment.representatives)
    return Codec(counts, max(environment.module.item_limit for environment in environments), addresses, top_taint)


def reference_paths(type_: Type, path: Path) -> Iterator[tuple[Path, str]]:
    """The paths of the Refs in a type, each with the machine that it names."""
    if isinstance(type_, Ref):
        yield path, type_.machine
    elif isinstance(type_, Map):
        yield from reference_paths(type_.entry, path)
    elif isinstance(type_, Record | Union):
        for name, inner in parts_of(type_).items():
            yield from reference_paths(inner, (*path, name))
