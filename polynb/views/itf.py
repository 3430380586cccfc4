"""A witness in the Informal Trace Format, which Apalache and Quint write."""

import keyword
import unicodedata
from collections.abc import Sequence
from copy import deepcopy

from polynb.checker.report import Json, Step, Witness
from polynb.model.machines import Machine
from polynb.model.types import Int, Items, Map, Part, Record, String, Type, Union
from polynb.model.values import constructor_of
from polynb.views.instances import is_of_instances

_ITEMS = (Part("name", String()), Part("count", Int()))


def witness_itf(witness: Witness, source: str, machine: Machine | None) -> dict[str, Json]:
    """A step goes in the `#meta` of the state that it leads to, where no field's name can clash with it."""
    states = [(witness.initial, {}), *((step.post, _step(step)) for step in witness.trace)]
    names = list({name: None for state, _ in states for name in state})
    alone = machine is not None and not is_of_instances(witness) and names == [each.name for each in machine.fields]
    types = {field.name: field.type for field in machine.fields} if machine and alone else {}
    trace = {
        "#meta": {"format": "ITF", "source": source, "description": f"polynb witness {witness.id}"},
        "vars": names,
        "states": [
            {"#meta": {"index": index, **step}} | {name: _value(state.get(name), types.get(name)) for name in names}
            for index, (state, step) in enumerate(states)
        ],
    }
    return trace if witness.cycle is None else trace | {"loop": witness.cycle}


def _step(step: Step) -> dict[str, Json]:
    optional = {
        "target": step.target,
        "via": step.target and step.via,
        "claims": step.claims,
        "reason": step.reason,
        "intents": list(step.intents) or None,
    }
    present = {name: value for name, value in optional.items() if value is not None}
    return deepcopy({"action": step.action, "data": step.data, "result": step.result, **present})


def _value(value: Json, type_: Type | None) -> Json:
    """With no type, a value goes by its JSON shape."""
    if value is None:
        return {"tag": "none", "value": {}}
    match type_:
        case None if isinstance(value, list):
            return [_value(each, None) for each in value]
        case None if isinstance(value, dict):
            parts = {name: _value(part, None) for name, part in value.items()}
            return parts if _is_record(parts) else _by_name(parts)
        case Map():
            return {"#map": [[_value(key, type_.key), _value(value[key], type_.entry)] for key in type_.keys]}
        case Record() | Items():
            parts = _parts(value, type_.parts if isinstance(type_, Record) else _ITEMS)
            return parts if _is_record(parts) else _by_name(parts)
        case Union() if any(option.payload for option in type_.constructors):
            name = constructor_of(value)
            parts = _parts(value, next(option.payload for option in type_.constructors if option.name == name))
            return (
                {"tag": name, "value": parts} if _is_name(name) and _is_record(parts) else _by_name({"$": name} | parts)
            )
        case _:
            return {"#bigint": str(value)} if type(value) is int else value


def _parts(value: Json, parts: Sequence[Part]) -> dict[str, Json]:
    return {part.name: _value(value[part.name], part.type) for part in parts if part.name in value}


def _is_record(parts: dict[str, Json]) -> bool:
    """A reader takes `tag` and `value` together for a variant."""
    return parts.keys() != {"tag", "value"} and all(map(_is_name, parts))


def _is_name(name: str) -> bool:
    """itf-py makes a named tuple of each record and variant, and fails on a name that one cannot have."""
    plain = name.isidentifier() and unicodedata.is_normalized("NFKC", name)
    return plain and not name.startswith("_") and not keyword.iskeyword(name)


def _by_name(parts: dict[str, Json]) -> Json:
    return {"#map": [[name, value] for name, value in parts.items()]}
