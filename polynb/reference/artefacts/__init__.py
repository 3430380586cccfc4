"""Reads each build artefact back against the source: it works out what each should hold, and compares.

Step logic, properties' conditions and policies' conditions are not compared here, but by running them.

    comparing                 what is expected, and each way in which a value departs from it
    machines, effects         machine models, liveness obligations and the effect manifest
    pricing, declarations     routes and budgets; modules, sources, credentials and channels
    policies, host_types      policy bundles; the Python types
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import TypeVar

import msgspec

from polynb.reference.artefacts import declarations, pricing
from polynb.reference.artefacts.comparing import Unordered, departures
from polynb.reference.artefacts.effects import effects_of
from polynb.reference.artefacts.host_types import host_type_differences
from polynb.reference.artefacts.machines import Subject, liveness_of, machine_model, subjects_of
from polynb.reference.artefacts.policies import bundles
from polynb.reference.artefacts.pricing import ReadData
from polynb.reference.library import modules_of
from polynb.reference.types import Data, Names, Value, only
from polynb.syntax import tree

__all__ = ["differences"]

Declared = TypeVar("Declared", tree.Route, tree.Budget, tree.Source, tree.Credential, tree.Channel)


def differences(trees: Iterable[tree.Module], files: Mapping[str, bytes], data: ReadData) -> list[str]:
    """One sentence for each difference. `data` gives the JSON of a file, by its module and its path as written."""
    return Expected(trees, data).differences(files)


class Expected:
    """What a program's artefacts should hold: `contents` by JSON file, and in `typed` the machines by module."""

    def __init__(self, trees: Iterable[tree.Module], data: ReadData) -> None:
        written = {module.name.text: module for module in trees}
        modules = modules_of(written.values())
        subjects = [subject for names in modules.values() for subject in subjects_of(names)]
        machines = {subject.qualified: machine_model(subject) for subject in subjects}
        effects = {subject.qualified: effects_of(subject, data) for subject in subjects}
        listed = [declarations.module(names, written.get(names.name)) for names in modules.values()]
        contents = {
            "modules": Unordered("name", listed),
            "machines": machines,
            "effects": _manifest(effects),
            "liveness": _obligations(modules, subjects),
            "policies": bundles(list(written.values()), modules),
            "routes": _described(modules, tree.Route, partial(pricing.route, data=data)),
            "budgets": _described(modules, tree.Budget, pricing.budget),
            "sources": _described(modules, tree.Source, declarations.source),
            "credentials": _described(modules, tree.Credential, declarations.credential),
            "channels": _described(modules, tree.Channel, declarations.channel),
        }
        self.contents = {f"{name}.json": {"v": 1, name: content} for name, content in contents.items()}
        self.typed = {
            name: [(machines[f"{name}.{each}"], effects[f"{name}.{each}"]) for each in modules[name].machines]
            for name in written
            if modules[name].machines
        }

    def differences(self, files: Mapping[str, bytes]) -> list[str]:
        others = dict(files)
        found: list[str] = []
        for file, expected in self.contents.items():
            found += _compared(file, others.pop(file, None), expected)
        for module, machines in self.typed.items():
            found += host_type_differences(module, machines, others)
        return [*found, *(f"the build has {name}, which the source does not call for" for name in others)]


def _described(modules: Mapping[str, Names], kind: type[Declared], describe: Callable[[Declared, Names], Data]) -> Data:
    nodes = [(node, names) for names in modules.values() for node in only(kind, names.declarations)]
    return {names.qualify(node.name.text): describe(node, names) for node, names in nodes}


def _compared(file: str, content: bytes | None, expected: Data) -> Iterator[str]:
    if content is None:
        yield f"the build lacks {file}"
        return
    try:
        held = msgspec.json.decode(content)
    except (msgspec.DecodeError, UnicodeDecodeError):
        yield f"{file} is not JSON"
        return
    yield from (f"in {file}, {sentence}" for sentence in departures(held, expected))


def _manifest(effects: Mapping[str, Iterable[Data]]) -> Data:
    kinds: dict[str, list[Value]] = {}
    for machine, declared in effects.items():
        for position, effect in enumerate(declared):
            kinds.setdefault(effect["kind"], []).append({"machine": machine, "position": position, "effect": effect})
    return {kind: Unordered("machine position", entries) for kind, entries in kinds.items()}


def _obligations(modules: Mapping[str, Names], subjects: Iterable[Subject]) -> Unordered:
    entries = [entry for each in subjects for entry in liveness_of("machine", each.qualified, each.node.members)]
    for names in modules.values():
        for node in only(tree.Configuration, names.declarations):
            entries += liveness_of("configuration", names.qualify(node.name.text), node.lines)
    return Unordered("machine configuration position", entries)
