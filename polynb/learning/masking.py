"""Decides what a value leaves as: itself, if the source already lists it, and otherwise a token."""

from __future__ import annotations

import hmac
import secrets
from collections.abc import Callable, Iterable
from functools import lru_cache

import msgspec

from polynb.model.machines import Field, Parameter
from polynb.model.types import CERTAIN, Bool, Conf, Int, Map, Part, Range, Record, String, Type, Union, Value
from polynb.model.values import conforms, constructor_of

Mask = Callable[[Value], Value]

_TOKEN_BYTES = 16
_encode = msgspec.json.Encoder(order="sorted").encode


class Masks:
    """Of one export. Whatever is not plainly a member of a finite type becomes a token."""

    def __init__(self) -> None:
        salted = hmac.new(secrets.token_bytes(32), digestmod="sha256")

        def token(value: Value) -> str:
            keyed = salted.copy()
            keyed.update(_encode(value))
            return "t:" + keyed.digest()[:_TOKEN_BYTES].hex()

        self._of_any, self.of_text = token, lru_cache(4096)(token)

    def token(self, value: Value) -> str | None:
        if type(value) is str:
            return self.of_text(value)
        return None if value is None else self._of_any(value)

    def of_places(self, places: Iterable[Field | Parameter]) -> Mask:
        """For a state, or the data of an action."""
        masks = [(place.name, self._of_place(place)) for place in places]
        return lambda values: {name: mask(values[name]) for name, mask in masks}

    def _of_place(self, place: Field | Parameter) -> Mask:
        type_, check, token = place.type, place.check, self.token
        if check and isinstance(type_, Int | String):
            return lambda value: value if conforms(type_, value) and check.admits(value) else token(value)
        if isinstance(place, Parameter) and (keys := place.keys):
            return lambda value: value if value in keys else token(value)
        return self._of_type(type_)

    def _of_type(self, type_: Type) -> Mask:
        token = self.token
        match type_:
            case Bool():
                return lambda value: value if type(value) is bool else token(value)
            case Range(low=low, high=high):
                return lambda value: value if type(value) is int and low <= value <= high else token(value)
            case Conf():
                return self._of_type(Range(0, CERTAIN))
            case Record():
                return self._of_parts(type_.parts)
            case Map(key=Range()):
                entry = self._of_type(type_.entry)
                return lambda value: list(map(entry, value)) if type(value) is list else token(value)
            case Map():
                return self._of_parts(Part(str(key), type_.entry) for key in type_.keys)
            case Union():
                return self._of_union(type_)
        return token

    def _of_parts(self, parts: Iterable[Part]) -> Mask:
        masks, token = [(part.name, self._of_type(part.type)) for part in parts], self.token
        return lambda value: {name: mask(value[name]) for name, mask in masks} if type(value) is dict else token(value)

    def _of_union(self, union: Union) -> Mask:
        names, token = frozenset(union.names), self.token
        payloads = {each.name: self._of_parts(each.payload) for each in union.constructors if each.payload}

        def mask(value: Value) -> Value:
            if type(value) is str and value in names:
                return value
            name = constructor_of(value)
            return {"$": name, **payloads[name](value)} if type(name) is str and name in payloads else token(value)

        return mask
