"""A command's parameters, read from its signature, for the doors that pass JSON."""

import inspect
import json
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

import msgspec
from cyclopts import Parameter
from msgspec import Struct

from polynb.commands.outcome import Command, UsageError
from polynb.commands.traits import Mark

_SUPPLIED = ("door", "json")
# What a command line has to spell as text, JSON may give as itself.
_ALSO_BY_METAVAR = {"N": "integer", "SIZE": "integer", "TIME": "number", "JSON": "object"}
_TYPES: dict[str, tuple[type, ...]] = {"integer": (int,), "number": (int, float), "object": (dict,)}


class Input(Struct, frozen=True):
    name: str  # as in JSON: the flag, with underscores
    parameter: inspect.Parameter
    shape: Any
    help: str
    also: str | None
    marks: frozenset[Mark]

    @property
    def required(self) -> bool:
        return self.parameter.default is inspect.Parameter.empty

    @property
    def positional(self) -> bool:
        return self.parameter.kind in (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.VAR_POSITIONAL)

    @property
    def holds_paths(self) -> bool:
        return Path in (self.shape, *get_args(self.shape))

    def schema(self) -> dict[str, Any]:
        schema = msgspec.json.schema(self.shape, schema_hook=lambda _: {"type": "string"})
        if self.also:
            schema = {"anyOf": [{"type": self.also}, schema]}
        elif "enum" in schema and all(isinstance(each, str) for each in schema["enum"]):
            schema["type"] = "string"
        default = {} if self.required or self.parameter.default in (None, ()) else {"default": self.parameter.default}
        return {**schema, **default, "description": self.help}

    def converted(self, value: object) -> Any:
        if self.also and type(value) in _TYPES[self.also]:
            return json.dumps(value)
        try:
            return msgspec.convert(value, self.shape, dec_hook=_path)
        except (msgspec.ValidationError, UnicodeError) as misfit:
            raise UsageError(f"`{self.name}` does not fit: {misfit}") from None


def inputs_of(function: Command) -> list[Input]:
    hints = get_type_hints(function, include_extras=True)
    parameters = inspect.signature(function).parameters
    return [_input(each, hints[name]) for name, each in parameters.items() if name not in _SUPPLIED]


def _input(parameter: inspect.Parameter, hint: Any) -> Input:
    shape, *notes = get_args(hint) if get_origin(hint) is Annotated else (hint,)
    if get_origin(shape) in (Union, UnionType):
        shape = Union[tuple(each for each in get_args(shape) if each is not NoneType)]  # noqa: UP007
    if parameter.kind is inspect.Parameter.VAR_POSITIONAL:
        shape, parameter = list[shape], inspect.Parameter(parameter.name, parameter.kind)  # type: ignore[valid-type]
    flag = Parameter.combine(*(each for each in notes if isinstance(each, Parameter)))
    name = next(iter(flag.name or ()), parameter.name).strip("-_").replace("-", "_")
    also = _ALSO_BY_METAVAR.get(flag.metavar or "") if shape is str else None
    return Input(name, parameter, shape, flag.help or "", also, frozenset(n for n in notes if isinstance(n, Mark)))


def _path(_: type, value: object) -> Path:
    if not isinstance(value, str) or not value or "\0" in value:
        raise ValueError(f"{value!r:.80} is not a path")
    value.encode()  # half of a surrogate pair names no file
    return Path(value)
