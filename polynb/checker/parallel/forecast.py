"""The searches that a check will ask for, whatever it finds, in its order.

A wrong forecast wastes time and no more: a search is taken only if its fingerprint is that of the one asked for.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from polynb.checker.modules import has_a_family
from polynb.checker.options import Options
from polynb.checker.together.arrangements import Arrangements
from polynb.encoding.flow.alone import FlowAlone
from polynb.encoding.flow.tracker import Flowing
from polynb.encoding.main_search import MainSearch
from polynb.encoding.monitors import AdjudicationSearch, PathSearch
from polynb.encoding.together.configuration import ConfigurationSearch
from polynb.encoding.together.family import FamilySearch
from polynb.encoding.together.symmetry import interchangeable
from polynb.encoding.tracking import UNTRACKED, Tracking
from polynb.engine.system import System
from polynb.model.domains import Environment
from polynb.model.flow import can_leave_a_taint, configured_together
from polynb.model.machines import Effect, Machine, PathProperty
from polynb.model.modules import Model
from polynb.model.plans import Plan, machines_of, plans, title
from polynb.model.statements import Adjudicate
from polynb.model.walk import find


class Foreseen(NamedTuple):
    """`subject` and `activity` are those that `Budget.explore` will be given."""

    subject: str
    activity: str
    system: Callable[[], System | None]  # None if it turns out not to be needed
    most: int | None = None


class Forecast:
    def __init__(self, model: Model, names: Iterable[str], options: Options) -> None:
        self._model, self._modules, self._options = model, [model.module(name) for name in names], options
        self._has_flow = any(module.sources for module in model.modules)

    def __iter__(self) -> Iterator[Foreseen]:
        model = self._model
        for module in self._modules:
            for machine in machines_of(model, module):
                yield from self._alone(machine)
        for parent in filter(has_a_family, model.machines.values()):
            yield Foreseen(title(model, parent), "searching with its children", partial(self._family, parent))
            if self._has_flow:
                activity = "following taints with its children"
                yield Foreseen(title(model, parent), activity, partial(self._family_flow, parent))
        for plan in (plan for module in self._modules for plan in plans(model, module) if plan.configuration.groups):
            name = plan.configuration.name
            yield Foreseen(name, "searching", partial(self._world, plan), plan.max_states)
            if self._has_flow:
                yield Foreseen(name, "following taints", partial(self._world_flow, plan), plan.max_states)

    def _alone(self, machine: Machine) -> Iterator[Foreseen]:
        model, name = self._model, title(self._model, machine)

        def environment() -> Environment:
            return Environment(model, machine, self._options.representatives)

        def side(about: PathProperty | Effect) -> System:
            if isinstance(about, PathProperty):
                return PathSearch(environment(), machine.initial, about).system
            return AdjudicationSearch(environment(), machine.initial, about).system

        yield Foreseen(name, "searching", lambda: MainSearch(model, environment(), machine.initial).system)
        adjudicated = {each.decision for each in find(machine.actions, Adjudicate)}
        sides: list[PathProperty | Effect] = [each for each in machine.properties if isinstance(each, PathProperty)]
        for about in (*sides, *(each for each in machine.decisions if each.name in adjudicated)):
            yield Foreseen(name, f"searching for {about.name}", partial(side, about))
        is_written = not (machine.stands_for or model.module(machine.module).expands)
        if self._has_flow and is_written and can_leave_a_taint([machine]):
            yield Foreseen(name, "following taints", lambda: FlowAlone(environment(), self._flowing()).system)

    def _flowing(self) -> Flowing:
        return Flowing(self._model, configured_together(self._model), ())

    def _family(self, parent: Machine, tracking: Tracking = UNTRACKED) -> System:
        return FamilySearch(self._model, parent, self._options.representatives, tracking).system

    def _family_flow(self, parent: Machine) -> System | None:
        kins = FamilySearch(self._model, parent, self._options.representatives, UNTRACKED).kins
        return self._family(parent, self._flowing()) if can_leave_a_taint([kin.machine for kin in kins]) else None

    def _world(self, plan: Plan, tracking: Tracking = UNTRACKED) -> System:
        product = ConfigurationSearch(self._model, plan, self._options.representatives, tracking)
        classes = interchangeable(product.world) if self._options.symmetry else None
        return Arrangements(product.world, classes).system if classes else product.system

    def _world_flow(self, plan: Plan) -> System | None:
        troupes = ConfigurationSearch(self._model, plan, self._options.representatives, UNTRACKED).world.troupes
        leaves = can_leave_a_taint([troupe.machine for troupe in troupes.values()])
        return self._world(plan, self._flowing()) if leaves else None
