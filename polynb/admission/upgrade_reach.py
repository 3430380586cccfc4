"""Whether the check of a build reached an instance's state, up to renaming."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from functools import cache

from polynb.checker.budget import Budget
from polynb.checker.options import Options
from polynb.encoding.main_search import MainSearch
from polynb.encoding.together.configuration import ConfigurationSearch
from polynb.engine.search import Search
from polynb.engine.system import System
from polynb.model import types as t
from polynb.model.domains import Environment
from polynb.model.machines import Machine
from polynb.model.plans import cast, plans
from polynb.model.walk import parts_of
from polynb.runtime.build import Build
from polynb.runtime.events import json_text
from polynb.trust.errors import Refusal


def with_leaves(type_: t.Type, value: t.Value, change: Callable[[t.Type, t.Value], t.Value]) -> t.Value:
    if isinstance(type_, t.Map):
        entries = {key: with_leaves(type_.entry, value[key], change) for key in type_.keys}
        return list(entries.values()) if isinstance(value, list) else entries
    if isinstance(type_, t.Record | t.Union) and isinstance(value, dict):
        parts = parts_of(type_)
        return value | {name: with_leaves(parts[name], value[name], change) for name in parts if name in value}
    return change(type_, value)


def renamed(environment: Environment, address: str, state: t.State) -> t.State:
    """Each opaque value and address becomes the next unused representative, so equal values stay equal.

    A program can only compare these, so a search that reaches one naming of a state reaches each.
    """
    numbers = defaultdict[t.Type, dict[str, int]](dict)

    def rename(type_: t.Type, value: t.Value) -> t.Value:
        if value is None or not isinstance(type_, t.Opaque | t.Ref | t.Items):
            return value
        if isinstance(type_, t.Ref) and (value + "/").startswith(address + "/"):
            relative = "self" + value.removeprefix(address)
            if relative in environment.addresses(type_.machine):
                return relative
        number = numbers[type_].setdefault(json_text(value), len(numbers[type_]) + 1)
        if isinstance(type_, t.Items):
            return {"name": f"i{number}", "count": value["count"]}
        stem = type_.machine.rpartition(".")[2] + "#" if isinstance(type_, t.Ref) else type_.sort[0].lower()
        return f"{stem}{number}"

    return {field.name: with_leaves(field.type, state[field.name], rename) for field in environment.machine.fields}


class Reach:
    """It repeats the check's searches from the certified build, each when it is first needed."""

    def __init__(self, build: Build, options: Options) -> None:
        self._build, self._budget = build, Budget(options)
        self._environment = cache(lambda name: Environment(build.model, build.machines[name].machine))
        self._alone, self._together = cache(self._search_alone), cache(self._search_together)

    def holds(self, machine: str, address: str, state: t.State) -> bool:
        """`state` must be of the machine's types."""
        state = renamed(self._environment(machine), address, state)
        found = any(_finds(main, search, state) for main, search in self._alone(machine))
        return found or json_text(state) in self._together(machine)

    def _explore(self, system: System, name: str, most: int | None = None) -> Search:
        search, stopped = self._budget.explore(system, name, most=most)
        if stopped:
            raise Refusal(f"the search of {name} stopped {stopped}, so the upgrade is not finished")
        return search

    def _search_alone(self, name: str) -> list[tuple[MainSearch, Search]]:
        """From its own first state, and from each that a configuration gives it."""
        environment = self._environment(name)
        machine = environment.machine
        given = (machine.initial | dict(group.overrides) for group in self._build.groups(name))
        starts = [machine.initial, *(_unaddressed(machine, each) for each in given)]
        mains = [
            MainSearch(self._build.model, environment, each) for each in {json_text(s): s for s in starts}.values()
        ]
        return [(main, self._explore(main.system, name)) for main in mains]

    def _search_together(self, name: str) -> set[str]:
        """A configuration reaches more only by starting it with an address, or by data outside a disclosed domain."""
        model, found, machine = self._build.model, set[str](), self._environment(name).machine
        starts = (machine.initial | dict(group.overrides) for group in self._build.groups(name))
        disclosed = (each.check and not each.check.strict for action in machine.actions for each in action.parameters)
        if not any(disclosed) and all(_unaddressed(machine, start) == start for start in starts):
            return found
        for plan in (plan for module in self._build.written for plan in plans(model, module)):
            addresses = [actor.address for actor in cast(model, plan.configuration) if actor.machine == name]
            if not addresses:
                continue
            product = ConfigurationSearch(model, plan, None)
            search = self._explore(product.system, plan.configuration.name, plan.max_states)
            for index in range(search.count):
                world = product.states.decode(search.store.state(index))
                held = (address for address in addresses if address in world)
                found.update(json_text(renamed(self._environment(name), each, world[each])) for each in held)
        return found


def _unaddressed(machine: Machine, state: t.State) -> t.State:
    def blank(type_: t.Type, value: t.Value) -> t.Value:
        return None if isinstance(type_, t.Ref) else value

    return {field.name: with_leaves(field.type, state[field.name], blank) for field in machine.fields}


def _finds(main: MainSearch, search: Search, state: t.State) -> bool:
    try:
        return search.find(search.layout.pack(dict(main.fields.encode(state)))) is not None
    except ValueError:  # a value lies outside its field's check domain
        return False
