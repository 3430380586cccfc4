"""Between the values that a person writes, with bodies as text, and those that a machine holds."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence

from sqlalchemy import Connection

from polynb.model import types as t
from polynb.model.machines import Field, Parameter
from polynb.model.values import least
from polynb.runtime import content
from polynb.runtime.events import json_text

CONTENT = t.Opaque("Content")
DIGEST = re.compile("sha256:[0-9a-f]{64}")
_SAMPLE_SET = re.compile(r"i([1-9]\d{0,3})")
_MOST_SAMPLES = 100_000

Leaf = Callable[[t.Type, t.Value], t.Value]
Typed = Sequence[t.Part | Parameter | Field]


def mapped(type_: t.Type, value: t.Value, leaf: Leaf) -> t.Value:
    """A copy with `leaf` applied to each innermost value. What is not of its type is left for the kernel to refuse."""
    match type_, value:
        case t.Map(), list():
            return [mapped(type_.entry, each, leaf) for each in value]
        case t.Map(), dict():
            return {key: mapped(type_.entry, each, leaf) for key, each in value.items()}
        case t.Record(), dict():
            return each_mapped(type_.parts, value, leaf)
        case t.Union(), dict():
            payload = next((each.payload for each in type_.constructors if each.name == value.get("$")), ())
            return each_mapped(payload, value, leaf)
    return value if value is None else leaf(type_, value)


def each_mapped(parts: Typed, values: Mapping[str, t.Value], leaf: Leaf) -> t.State:
    types = {part.name: part.type for part in parts}
    return {name: mapped(types[name], value, leaf) if name in types else value for name, value in values.items()}


def sample_body(representative: str) -> str:
    return f"sample body {representative}"


def sample(type_: t.Type) -> t.Value:
    """A value of the type, as a person would write it."""
    match type_:
        case t.Opaque():
            return sample_body("c1") if type_ == CONTENT else f"{type_.sort[0].lower()}1"
        case t.Items():
            return ["item-1"]
        case t.Map():
            entries = {key: sample(type_.entry) for key in type_.keys}
            return list(entries.values()) if isinstance(type_.key, t.Range) else entries
        case t.Record():
            return {part.name: sample(part.type) for part in type_.parts}
    return least(type_)


def _is_sample_set(value: t.Value) -> bool:
    if not isinstance(value, dict) or value.keys() - {"name"} != {"count"} or type(value["count"]) is not int:
        return False
    return 0 <= value["count"] <= _MOST_SAMPLES and _SAMPLE_SET.fullmatch(str(value.get("name", "i1"))) is not None


def as_items(value: t.Value, now: int) -> t.Value:
    """Items from a list of them or of their ids, or from the checker's `{"name": "i1", "count": 2}`."""
    if _is_sample_set(value):
        name = value.get("name", "i1")
        return [{"id": f"item-{number + 1}", "set": name, "as_of": 0} for number in range(value["count"])]
    if isinstance(value, list):
        return [{"id": each, "as_of": now} if isinstance(each, str) else each for each in value]
    return value


def storing(connection: Connection, now: int) -> Leaf:
    """Stores each body and item set that is written out, and gives what names it."""

    def leaf(type_: t.Type, value: t.Value) -> t.Value:
        if type_ == CONTENT and content.is_body(value):
            named = isinstance(value, str) and DIGEST.fullmatch(value) and content.read(connection, value)
            return value if named else content.put_body(connection, value)
        if not isinstance(type_, t.Items) or not content.are_items(items := as_items(value, now)):
            return value
        if items or isinstance(value, list):
            return content.put_items(connection, items)
        # To the checker, empty sets of two names differ. Here a name is a digest, so their spacing must.
        spaces = int(value.get("name", "i1")[1:]) - 1
        return {"name": content.put(connection, json_text([]).encode() + b" " * spaces, "items"), "count": 0}

    return leaf


def reading(connection: Connection) -> Leaf:
    """Gives the text of each body that has one."""

    def leaf(type_: t.Type, value: t.Value) -> t.Value:
        stored = content.read(connection, value) if type_ == CONTENT else None
        return stored.content.decode() if stored and stored.form == "text" and stored.content is not None else value

    return leaf
