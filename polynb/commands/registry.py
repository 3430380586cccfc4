"""The commands as data, for the doors that pass JSON: the MCP server and the language server."""

import inspect
from collections.abc import Mapping
from pkgutil import resolve_name
from types import UnionType
from typing import Any, Union, get_args, get_origin

import msgspec
from msgspec import Struct

from polynb.commands.app import invoke
from polynb.commands.catalogue import all_commands
from polynb.commands.outcome import Command, Door, Outcome, UsageError
from polynb.commands.outputs.common import Failure
from polynb.commands.parameters import Input, inputs_of
from polynb.commands.traits import Access, Mark, traits_of
from polynb.diagnostics import did_you_mean


class Entry(Struct, frozen=True):
    words: str
    function: Command

    @property
    def name(self) -> str:
        return self.words.replace(" ", "_").replace("-", "_")

    @property
    def summary(self) -> str:
        return inspect.getdoc(self.function) or ""

    @property
    def access(self) -> Access:
        return traits_of(self.function).agents

    @property
    def for_agents(self) -> bool:
        return self.access is not Access.NONE

    def inputs(self, *, everything: bool = False) -> dict[str, Input]:
        """Those that an agent may give, unless `everything` is asked for."""
        found = inputs_of(self.function)
        return {each.name: each for each in found if everything or Mark.NOT_FOR_AGENTS not in each.marks}

    def input_schema(self, *, everything: bool = False) -> dict[str, Any]:
        inputs = self.inputs(everything=everything)
        return {
            "type": "object",
            "properties": {name: each.schema() for name, each in inputs.items()},
            "required": [name for name, each in inputs.items() if each.required],
            "additionalProperties": False,
        }

    def output_schema(self) -> dict[str, Any]:
        """Of all that `--json` may print, a failure included."""
        output = traits_of(self.function).output
        output = resolve_name(output) if isinstance(output, str) else output
        # msgspec cannot describe a union of objects, so each is described apart.
        shapes = [*_alternatives(output), Failure]
        choices, definitions = msgspec.json.schema_components(shapes)
        for definition in definitions.values():
            definition.pop("title", None)
        return {"type": "object", "anyOf": list(choices), "$defs": definitions}

    def converted(self, arguments: Mapping[str, object]) -> dict[str, Any]:
        """The values that the function takes, by the names of its inputs. A null is an argument left out."""
        inputs = self.inputs()
        for name in arguments.keys() - inputs.keys():
            if name in self.inputs(everything=True):
                raise UsageError(f"`{name}` is for a person to give, with `poly {self.words}` in a terminal")
            hint = did_you_mean(name, inputs) or f"it takes {', '.join(inputs)}"
            raise UsageError(f"`{self.words}` has no argument {name!r:.80}; {hint}")
        values = {name: inputs[name].converted(value) for name, value in arguments.items() if value is not None}
        if missing := [name for name, each in inputs.items() if each.required and name not in values]:
            raise UsageError(f"`{self.words}` needs `{missing[0]}`")
        return values


def entries() -> dict[str, Entry]:
    return {words: Entry(words, function) for words, function in all_commands().items()}


def offered() -> dict[str, Entry]:
    """A command is offered to agents and editors only if it says so."""
    return {words: entry for words, entry in entries().items() if entry.for_agents}


def call(words: str, arguments: Mapping[str, object], door: Door) -> Outcome:
    """Runs an offered command. The outcome's text is one JSON object. Raises UsageError."""
    if (entry := offered().get(words)) is None:
        raise UsageError(f"there is no command {words!r:.80} here")
    values = entry.converted(arguments)
    positional: list[Any] = []
    named: dict[str, Any] = {"json": True}
    for name, each in entry.inputs(everything=True).items():
        value = values.get(name, each.parameter.default)
        if each.parameter.kind is inspect.Parameter.VAR_POSITIONAL:
            positional += value
        elif each.positional:
            positional.append(value)
        else:
            named[each.parameter.name] = value
    return invoke(entry.function, positional, named, door)


def _alternatives(output: Any) -> tuple[Any, ...]:
    return get_args(output) if get_origin(output) in (Union, UnionType) else (output,) * (output is not None)
