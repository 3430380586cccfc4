"""Holds a command's JSON to its schema."""

import json
from functools import cache

from jsonschema import Draft202012Validator

from polynb.commands import Door, registry, run


def conforming(words, *arguments):
    """What the command line prints under --json, once it is known to have no field that its schema lacks."""
    printed = json.loads(run([*words.split(), *map(str, arguments), "--json"], Door()).text)
    _validator(words, "error" in printed).validate(printed)
    return printed


@cache
def _validator(words, failed):
    schema = registry.entries()[words].output_schema()
    Draft202012Validator.check_schema(schema)
    for definition in schema["$defs"].values():
        if "properties" in definition:
            definition["additionalProperties"] = False
    *results, failure = schema["anyOf"]
    return Draft202012Validator(schema | {"anyOf": [failure] if failed else results})
