"""What the environment offers a machine, in input order.

A domain is described, never listed: an action may have millions of inputs.
"""

from __future__ import annotations

from bisect import bisect_right
from itertools import accumulate
from math import prod
from typing import NamedTuple, assert_never

from msgspec import Struct

from polynb.model import representatives
from polynb.model.classes import least_of_each_class
from polynb.model.machines import Action, Machine, Parameter
from polynb.model.modules import Model
from polynb.model.types import Bool, Conf, Int, Items, Map, Opaque, Range, Record, Ref, String, Type, Union, Value


class Listed(Struct, frozen=True):
    type: Type
    values: tuple[Value, ...]


class Product(Struct, frozen=True):
    """A record, a map, or one constructor of a union. The first part varies slowest."""

    type: Record | Map | Union
    parts: tuple[Domain, ...]
    constructor: str | None = None


class Sum(Struct, frozen=True):
    options: tuple[Product, ...]


Domain = Listed | Range | Product | Sum


class Input(NamedTuple):
    action: str
    data: dict[str, Value]
    claims: dict[str, Value] | None


def size(domain: Domain) -> int:
    match domain:
        case Listed():
            return len(domain.values)
        case Range():
            return domain.high - domain.low + 1
        case Product():
            return prod(map(size, domain.parts))
        case Sum():
            return sum(map(size, domain.options))


def value_at(domain: Domain, position: int) -> Value:
    match domain:
        case Listed():
            return domain.values[position]
        case Range():
            return domain.low + position
        case Product():
            return assemble(domain.type, values_at(domain.parts, position), domain.constructor)
        case Sum():
            starts = [0, *accumulate(map(size, domain.options))]
            option = bisect_right(starts, position) - 1
            return value_at(domain.options[option], position - starts[option])


def values_at(domains: tuple[Domain, ...], position: int) -> list[Value]:
    values = []
    for domain in reversed(domains):
        position, digit = divmod(position, size(domain))
        values.append(value_at(domain, digit))
    return values[::-1]


def assemble(type_: Record | Map | Union, parts: list[Value], constructor: str | None = None) -> Value:
    """The JSON value that has these parts, given in declared order."""
    if isinstance(type_, Map):
        return parts if isinstance(type_.key, Range) else dict(zip(type_.key.names, parts, strict=True))
    if isinstance(type_, Record):
        return {part.name: value for part, value in zip(type_.parts, parts, strict=True)}
    payload = next(option.payload for option in type_.constructors if option.name == constructor)
    if not payload:
        return constructor
    return {"$": constructor} | {part.name: value for part, value in zip(payload, parts, strict=True)}


class Offering(Struct, frozen=True):
    """The inputs of one action: a domain for each parameter, then one for the claims if it has `by`."""

    action: Action
    domains: tuple[Domain, ...]
    size: int

    def input(self, position: int) -> Input:
        values = values_at(self.domains, position)
        data = {parameter.name: value for parameter, value in zip(self.action.parameters, values, strict=False)}
        return Input(self.action.name, data, values[-1] if len(values) > len(data) else None)


class Environment:
    """The inputs of one machine. `known` replaces the addresses that a Ref ranges over, by machine."""

    def __init__(
        self, model: Model, machine: Machine, count: int | None = None, known: dict[str, list[str]] | None = None
    ) -> None:
        self.machine = machine
        self.module = model.module(machine.module)
        self.needed = representatives.needed(self.module, machine)
        self.representatives = self.needed if count is None else dict.fromkeys(self.needed, count)
        self._known = known
        self.offerings = tuple(offering for offering in map(self._offering, machine.actions) if offering.size)
        self._starts = [0, *accumulate(offering.size for offering in self.offerings)]
        self.size = self._starts[-1]

    def input(self, ordinal: int) -> Input:
        action = bisect_right(self._starts, ordinal) - 1
        return self.offerings[action].input(ordinal - self._starts[action])

    def offering(self, action: str) -> Offering:
        return next(offering for offering in self.offerings if offering.action.name == action)

    def addresses(self, target: str) -> list[str]:
        if self._known is not None:
            return self._known.get(target, [])
        return representatives.addresses(self.machine, target, self.representatives.get(Ref(target), 0))

    def _offering(self, action: Action) -> Offering:
        domains = [self._parameter(action, parameter) for parameter in action.parameters]
        if action.handler and (claims := action.handler.claims):
            parts = (
                Listed(part.type, ("p1",))
                if part.type == Opaque("Principal")
                and not representatives.reads_claim(self.module, action, claims, part.name)
                else self._whole(part.type)
                for part in claims.parts
            )
            domains.append(Product(claims, tuple(parts)))
        return Offering(action, tuple(domains), prod(map(size, domains)))

    def _parameter(self, action: Action, parameter: Parameter) -> Domain:
        if parameter.keys is not None:
            return Listed(parameter.type, parameter.keys)
        if parameter.check:
            values = parameter.check.values
            return values if isinstance(values, Range) else Listed(parameter.type, tuple(dict.fromkeys(values)))
        classes = least_of_each_class(self.machine, action, parameter)
        return self._whole(parameter.type) if classes is None else Listed(parameter.type, classes)

    def _whole(self, type_: Type) -> Domain:
        match type_:
            case Bool():
                return Listed(type_, (False, True))
            case Range():
                return type_
            case Opaque():
                names = [f"{type_.sort[0].lower()}{n + 1}" for n in range(self.representatives[type_])]
                return Listed(type_, tuple(names) if type_.sort == "Principal" else (None, *names))
            case Ref():
                return Listed(type_, (None, *self.addresses(type_.machine)))
            case Items():
                counts = range(self.module.item_limit + 1)
                if type_ not in self.representatives:
                    return Listed(type_, tuple({"count": count} for count in counts))
                names = [f"i{n + 1}" for n in range(self.representatives[type_])]
                return Listed(type_, (None, *({"name": name, "count": count} for name in names for count in counts)))
            case Record():
                return Product(type_, tuple(self._whole(part.type) for part in type_.parts))
            case Map():
                return Product(type_, (self._whole(type_.entry),) * len(type_.keys))
            case Union():
                if not any(option.payload for option in type_.constructors):
                    return Listed(type_, type_.names)
                return Sum(
                    tuple(
                        Product(type_, tuple(self._whole(part.type) for part in option.payload), option.name)
                        for option in type_.constructors
                    )
                )
            case Conf():
                return Listed(type_, (0,))
            case Int() | String():
                raise ValueError("an int or a string has no domain without a check clause")
            case _:
                assert_never(type_)


def input_count(model: Model, machine: Machine) -> int:
    return Environment(model, machine).size
