"""Python types for the values that cross between a program and its host."""

from __future__ import annotations

import keyword
import re
from collections.abc import Iterable
from typing import assert_never

from polynb.model import types as t
from polynb.model.machines import Effect, Machine
from polynb.model.modules import Model, Module

_TAKEN = ("Literal", "TypeAlias", "TypedDict", "bool", "int", "list", "str", *keyword.kwlist)
_ITEMS = t.Record("Items", (t.Part("name", t.String()), t.Part("count", t.Int())))


def host_types(model: Model) -> dict[str, str]:
    """The text of one file for each written module with a machine, by its path."""
    files: dict[str, str] = {}
    for module in sorted(model.modules, key=lambda each: each.name):
        if module.machines and not module.expands:
            # Lower case, since some file systems cannot tell two cases apart.
            stem = _identifier(module.name.lower())
            while f"types/{stem}_types.py" in files:
                stem += "_"
            files[f"types/{stem}_types.py"] = _File(module).text()
    return files


def _identifier(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]", "_", name)


def _capitalised(name: str) -> str:
    return name[:1].upper() + name[1:]


def _literal(names: Iterable[str]) -> str:
    return f"Literal[{', '.join(map(ascii, names))}]"


class _File:
    """Each definition follows those that it names, so the file needs no forward references."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self._taken = set(_TAKEN)
        self._named: dict[t.Type, str] = {}
        self._definitions: list[str] = []

    def text(self) -> str:
        for machine in self._module.machines:
            self._machine(machine)
        heading = f'"""The host types of the poly module {self._module.name}. Generated: do not edit."""'
        return "\n\n".join([heading, "from typing import Literal, TypeAlias, TypedDict", *self._definitions]) + "\n"

    def _machine(self, machine: Machine) -> None:
        name = machine.name
        self._dictionary(f"{name}State", ((each.name, each.type) for each in machine.fields))
        if machine.actions:
            self._alias(f"{name}Action", _literal(action.name for action in machine.actions))
        for action in machine.actions:
            stem = name + _capitalised(action.name)
            self._dictionary(f"{stem}Data", ((each.name, each.type) for each in action.parameters))
            if action.handler and action.handler.claims:
                self._type(action.handler.claims, stem)
        for effect in (*machine.effects, *machine.decisions):
            stem = name + _capitalised(effect.name)
            self._dictionary(f"{stem}Payload", ((each.name, each.type) for each in effect.parameters))
            if effect.answer:
                self._alias(f"{stem}Answer", self._type(effect.answer, stem))
            else:
                self._define(_record(f"{stem}Result", result_parts(machine, effect)), stem)

    def _fresh(self, wanted: str) -> str:
        name = _identifier(wanted)
        name = f"T{name}" if name.startswith("__") else name
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def _alias(self, wanted: str, meaning: str) -> str:
        name = self._fresh(wanted)
        self._definitions.append(f"{name}: TypeAlias = {meaning}")
        return name

    def _dictionary(self, wanted: str, fields: Iterable[tuple[str, t.Type]], tag: str | None = None) -> str:
        # The call form, since a poly name may be a Python keyword or hold a `$`.
        name = self._fresh(wanted)
        entries = [("$", _literal([tag]))] if tag else []
        entries += [(field, self._type(type_, name + _capitalised(field))) for field, type_ in fields]
        lines = "".join(f"\n    {field!a}: {annotation}," for field, annotation in entries)
        self._definitions.append(f"{name} = TypedDict({name!a}, {{{lines}{lines[:1]}}})")
        return name

    def _type(self, type_: t.Type, place: str) -> str:
        """`place` names a map, which has no name of its own."""
        match type_:
            case t.Bool():
                return "bool"
            case t.Range() | t.Int() | t.Conf():
                return "int"
            case t.String():
                return "str"
            case t.Opaque() | t.Ref():
                return "str | None"
            case t.Items():
                return f"{self._type(_ITEMS, place)} | None"
            case t.Map(key=t.Range()):
                return f"list[{self._type(type_.entry, place)}]"
            case t.Map() | t.Record() | t.Union():
                if type_ not in self._named:
                    self._named[type_] = self._define(type_, place)
                return self._named[type_]
            case _:
                assert_never(type_)

    def _define(self, type_: t.Map | t.Record | t.Union, place: str) -> str:
        if isinstance(type_, t.Map):
            return self._dictionary(place, ((str(key), type_.entry) for key in type_.keys))
        name = type_.name.removeprefix(f"{self._module.name}.")
        if isinstance(type_, t.Record):
            return self._dictionary(name, ((part.name, part.type) for part in type_.parts))
        plain = [each.name for each in type_.constructors if not each.payload]
        laden = [
            self._dictionary(
                name + _capitalised(each.name), ((part.name, part.type) for part in each.payload), each.name
            )
            for each in type_.constructors
            if each.payload
        ]
        return self._alias(name, " | ".join([*([_literal(plain)] if plain else []), *laden]))


def result_parts(machine: Machine, effect: Effect) -> dict[tuple[str, ...], t.Type]:
    """What the `ok` outcome of an effect reads from its result, by path."""
    parts: dict[tuple[str, ...], t.Type] = {}
    for outcome in (each for each in effect.outcomes if each.end == "ok"):
        types = {each.name: each.type for each in machine.action(outcome.action).parameters}
        parts |= {each.reply: types[each.parameter] for each in outcome.fillings if each.reply}
    return parts


def _record(name: str, parts: dict[tuple[str, ...], t.Type]) -> t.Record:
    def under(head: str) -> t.Type:
        inner = {path[1:]: type_ for path, type_ in parts.items() if path[0] == head}
        return inner[()] if () in inner else _record(name + _capitalised(head), inner)

    return t.Record(name, tuple(t.Part(head, under(head)) for head in dict.fromkeys(path[0] for path in parts)))
